// The zoomable timeline: click to seek, drag a cut to move it, scroll to zoom, shift-scroll to pan.

import { $, cleared, colour, colourOfName } from "./dom.js";
import { pause, player, seek } from "./player.js";
import { edit, on, placeAt, store } from "./store.js";
import { drawTrack, frameOf, write, xOf } from "./tracks.js";

const [LABELS, RULER, SEGMENTS, ROW] = [96, 20, 36, 20];  // pixels
const GRIP = 6;  // pixels from a cut within which it can be dragged
const FEWEST_FRAMES = 16;
const SEGMENTS_AT_FIRST = 30;

const view = { start: 0, end: 1, left: LABELS, right: 1 };
let dragged = null;  // the place of the segment whose start is held, and where that is now

export function zoom(factor, around = player.frame) {
  if (!store.recording) return;
  const before = view.end - view.start;
  const length = Math.min(Math.max(before * factor, FEWEST_FRAMES), store.recording.frames);
  show(around - ((around - view.start) / before) * length, length);
}

function show(start, length = view.end - view.start) {
  view.start = Math.max(0, Math.min(start, store.recording.frames - length));
  view.end = view.start + length;
  draw();
}

function draw() {
  if (!store.recording) return;
  const { tracks, events, hiddenTracks } = store.recording;
  const top = RULER + SEGMENTS + (events.length ? ROW : 0);
  const height = top + ROW * (tracks.length + Boolean(hiddenTracks));
  view.right = $("timeline").clientWidth;
  $("tracks").style.height = `${height}px`;
  const context = cleared($("tracks"), view.right, height);
  write(context, "frame", 0, RULER / 2, LABELS);
  write(context, "segments", 0, RULER + SEGMENTS / 2, LABELS);
  if (events.length) write(context, "events", 0, top - ROW / 2, LABELS);
  tracks.forEach(({ name }, place) => write(context, name, 0, top + (place + 0.5) * ROW, LABELS - 6));
  if (hiddenTracks) write(context, `and ${hiddenTracks} more signals`, 0, height - ROW / 2, view.right);
  context.rect(LABELS, 0, view.right, height);
  context.clip();
  drawRuler(context);
  drawSegments(context, top + ROW * tracks.length);
  drawEvents(context, top - ROW / 2);
  tracks.forEach((track, place) => drawTrack(context, view, track, top + place * ROW, ROW));
  placePlayhead();
}

function drawRuler(context) {
  const least = ((view.end - view.start) / (view.right - view.left)) * 80;
  const power = 10 ** Math.max(Math.floor(Math.log10(least)), 0);
  const every = [1, 2, 5, 10].map((factor) => factor * power).find((one) => one >= least);
  for (let frame = Math.ceil(view.start / every) * every; frame < view.end; frame += every) {
    context.fillStyle = colour("line");
    context.fillRect(xOf(view, frame), 2, 1, RULER - 2);
    write(context, frame.toLocaleString("en"), xOf(view, frame) + 4, RULER / 2, 80);
  }
}

function drawSegments(context, bottom) {
  const { segments } = store.recording;
  const [ink, line] = [colour("ink"), colour("line")];
  const edge = (place, usual) => xOf(view, dragged?.place === place ? dragged.to : usual);
  for (let place = placeAt(view.start); place <= placeAt(view.end); place++) {
    const { first, last, label, marked, discarded } = segments[place];
    const left = edge(place, first);
    const width = edge(place + 1, last + 1) - left;
    context.fillStyle = colourOfName(discarded ? null : label, discarded ? 0.15 : 0.55);
    context.fillRect(left, RULER, width - Math.min(width / 4, 2), SEGMENTS - 4);
    context.fillStyle = ink;
    if (marked) context.fillRect(left, RULER + SEGMENTS - 4, width - Math.min(width / 4, 2), 2);
    context.fillStyle = line;
    if (width > 6) context.fillRect(left - 1, RULER + SEGMENTS, 1, bottom - RULER - SEGMENTS);
    const x = Math.max(left, LABELS) + 4;
    if (width > 24) write(context, discarded ? "discarded" : label ?? "", x, RULER + 16, left + width - x - 4, "ink");
  }
}

function drawEvents(context, y) {
  const shown = store.recording.events.filter(([frame]) => frame >= view.start && frame < view.end);
  const good = colour("good");
  shown.forEach(([frame, names], place) => {
    const x = xOf(view, frame);
    const room = xOf(view, shown[place + 1]?.[0] ?? view.end) - x - 10;
    context.fillStyle = good;
    context.fillRect(x - 1, y - 6, 3, 12);
    if (room > 30) write(context, names.join(", "), x + 5, y, room);
  });
}

function placePlayhead() {
  $("playhead").hidden = player.frame < view.start || player.frame > view.end;
  $("playhead").style.left = `${xOf(view, player.frame) - 1}px`;
}

/** The place of the segment whose start is under the pointer, or 0. */
function cutUnder({ offsetX, offsetY }) {
  if (offsetY < RULER || offsetY > RULER + SEGMENTS) return 0;
  const { segments } = store.recording;
  const here = placeAt(frameOf(view, offsetX));
  const distance = (place) => Math.abs(xOf(view, segments[place]?.first ?? Infinity) - offsetX);
  const nearest = distance(here + 1) < distance(here) ? here + 1 : here;
  return distance(nearest) <= GRIP ? nearest : 0;
}

function follow(event) {
  const frame = frameOf(view, Math.max(event.offsetX, LABELS));
  if (!dragged) return seek(frame);
  const [before, own] = store.recording.segments.slice(dragged.place - 1);
  dragged.to = Math.max(before.first + 1, Math.min(Math.round(frame), own.last));
  seek(dragged.to);
  return draw();
}

$("tracks").onpointerdown = (event) => {
  if (!store.recording || event.offsetX < LABELS) return;
  pause();
  $("tracks").setPointerCapture(event.pointerId);
  const place = cutUnder(event);
  const { first } = store.recording.segments[place];
  dragged = place ? { place, from: first, to: first } : null;
  if (dragged) seek(first);
  else follow(event);
};
$("tracks").onpointermove = (event) => {
  if ($("tracks").hasPointerCapture(event.pointerId)) follow(event);
  else if (store.recording) $("tracks").style.cursor = cutUnder(event) ? "col-resize" : "";
};
$("tracks").onlostpointercapture = async () => {
  const { from, to } = dragged ?? {};
  if (from !== to) await edit(() => ({ action: "move", frame: from, to }));
  dragged = null;
  draw();
};
$("tracks").addEventListener("wheel", (event) => {
  if (!store.recording) return;
  event.preventDefault();
  const sideways = event.deltaX || (event.shiftKey && event.deltaY);
  if (sideways) show(frameOf(view, view.left + sideways));
  else zoom(Math.exp(event.deltaY / 400), frameOf(view, event.offsetX));
}, { passive: false });

on("opened", () => {
  const { segments, frames } = store.recording;
  show(0, Math.max(segments[SEGMENTS_AT_FIRST]?.first ?? frames, 1));
});
on("segments", draw);
on("redraw", draw);
on("frame", () => {
  if (player.frame >= view.start && player.frame < view.end) placePlayhead();
  else show(player.frame - (view.end - view.start) / 4);
});
