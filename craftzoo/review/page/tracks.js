// Drawing a recording's signals. A `view` maps frames from `start` to `end` onto `left` to `right`.

import { colour, colourOfName } from "./dom.js";

const KINDS = { evidence: "quiet", state: "accent", action: "good" };

export const xOf = (view, frame) => view.left + ((frame - view.start) / (view.end - view.start)) * (view.right - view.left);

export const frameOf = (view, x) => view.start + ((x - view.left) / (view.right - view.left)) * (view.end - view.start);

/** A track's value at `frame`, to the precision of its 256 levels. */
export function valueOf({ kind, low, high, values }, frame) {
  return kind === "choice" ? values[frame] : Number((low + (values[frame] / 255) * (high - low)).toPrecision(3));
}

export function drawTrack(context, view, track, top, height) {
  const [start, end] = [Math.max(Math.floor(view.start), 0), Math.min(Math.ceil(view.end), track.values.length)];
  const stride = Math.max(Math.floor((view.end - view.start) / (view.right - view.left)), 1);
  if (track.kind === "choice") {
    for (let frame = start; frame < end; frame += stride) {
      if (!track.values[frame]) continue;
      context.fillStyle = colourOfName(String(track.values[frame]), 0.85);
      context.fillRect(xOf(view, frame), top + 4, xOf(view, frame + stride) - xOf(view, frame), height - 8);
    }
    return;
  }
  const y = (level) => top + height - 2 - (level / 255) * (height - 4);
  context.strokeStyle = colour(KINDS[track.kind]);
  context.beginPath();
  for (let frame = start; frame < end; frame += stride) {
    const levels = track.values.subarray(frame, frame + stride);  // One pixel may hold many frames.
    context.lineTo(xOf(view, frame), y(Math.min(...levels)));
    if (stride > 1) context.lineTo(xOf(view, frame), y(Math.max(...levels)));
  }
  context.stroke();
}

/** Write `text`, cut off to fit `width`. */
export function write(context, text, x, y, width, name = "quiet") {
  context.save();
  context.beginPath();
  context.rect(x, y - 9, width, 18);
  context.clip();
  context.fillStyle = colour(name);
  context.fillText(text, x, y);
  context.restore();
}
