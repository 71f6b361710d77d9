// The playhead and the picture. Playing follows the recording's own timestamps.

import { $, cleared, colour, colourOfName, press } from "./dom.js";
import { Frames } from "./frames.js";
import { announce, on, placeAt, store, timeOf } from "./store.js";
import { drawTrack, valueOf, write, xOf } from "./tracks.js";

const SECONDS_SHOWN = 6;  // of the signals, in place of a video
const LABELS = 170;  // pixels
const LONGEST_STEP = 0.25;  // seconds. After waiting for frames, play goes on and skips nothing.

export const player = { frame: 0, playing: null, looping: false };

let frames = null;
let drawing = null;

export function seek(frame) {
  if (!store.recording) return null;
  player.frame = Math.max(0, Math.min(Math.floor(frame), store.recording.frames - 1));
  announce("frame");
  drawing ??= drawLatest().finally(() => { drawing = null; });
  return drawing;
}

export function step(by) {
  pause();
  seek(player.frame + by);
}

export function pause() {
  player.playing = null;
  press($("play"), false);
}

export async function togglePlay() {
  if (player.playing || !store.recording) return pause();
  const turn = (player.playing = {});
  press($("play"), true);
  if (player.frame === store.recording.frames - 1 && !player.looping) seek(0);
  let [before, ahead] = [performance.now(), 0];
  while (await new Promise(requestAnimationFrame), player.playing === turn) {
    const now = performance.now();
    ahead += Math.min((now - before) / 1000, LONGEST_STEP) * $("speed").value;
    before = now;
    const whole = { first: 0, last: store.recording.frames - 1 };
    const { first, last } = player.looping ? store.recording.segments[placeAt(player.frame)] : whole;
    let { frame } = player;
    for (; frame <= last && ahead >= timeOf(frame + 1) - timeOf(frame); frame++) {
      ahead -= timeOf(frame + 1) - timeOf(frame);
    }
    if (frame > last && !player.looping) pause();
    if (frame !== player.frame) await seek(frame > last && player.looping ? first : frame);
  }
}

export function toggleLoop() {
  press($("loop"), (player.looping = !player.looping));
  if (player.looping && !player.playing) togglePlay();
}

export function changeSpeed(by) {
  $("speed").selectedIndex = Math.max(0, Math.min($("speed").selectedIndex + by, $("speed").length - 1));
}

/** Draw the playhead's frame. If that moves while its picture is fetched, draw the newer one. */
async function drawLatest() {
  for (let frame, source; frame !== player.frame || source !== frames;) {
    [frame, source] = [player.frame, frames];
    let { error } = store.recording;
    const picture = await source?.picture(frame).catch((found) => { error = found.message; });
    if (frame !== player.frame || source !== frames) continue;
    const { clientWidth: width, clientHeight: height } = $("stage");
    const context = cleared($("screen"), width, height);
    if (picture) drawPicture(context, picture, width, height);
    else if (!error) drawSignals(context, frame, width, height);
    Object.assign($("stage-note"), { hidden: !error, textContent: error ?? "" });
    $("screen").dataset.frame = frame;
  }
}

function drawPicture(context, picture, width, height) {
  const shown = Math.min(width, height * store.recording.shape);
  const tall = shown / store.recording.shape;
  context.imageSmoothingEnabled = picture.width > 128;
  context.drawImage(picture, (width - shown) / 2, (height - tall) / 2, shown, tall);
}

function drawSignals(context, frame, width, height) {
  const { fps, segments } = store.recording;
  const tracks = store.recording.tracks.filter(({ kind }) => kind !== "evidence");
  const reach = Math.max((SECONDS_SHOWN * fps) / 2, 10);
  const view = { start: frame - reach, end: frame + reach, left: LABELS, right: width };
  for (const { first, last, label } of segments.slice(placeAt(view.start), placeAt(view.end) + 1)) {
    context.fillStyle = colourOfName(label, 0.16);
    context.fillRect(xOf(view, first) + 1, 0, xOf(view, last + 1) - xOf(view, first) - 2, height);
  }
  const band = height / tracks.length;
  context.lineWidth = 1.5;
  tracks.forEach((track, place) => drawTrack(context, view, track, place * band, band));
  context.clearRect(0, 0, LABELS, height);
  tracks.forEach((track, place) =>
    write(context, `${track.name}: ${valueOf(track, frame)}`, 10, (place + 0.5) * band, LABELS - 16, "ink"));
  context.fillStyle = colour("bad");
  context.fillRect(xOf(view, frame), 0, 2, height);
}

on("opened", () => {
  const { row, frames: length, shape } = store.recording;
  frames = shape ? new Frames(row.number, length) : null;
  pause();
  seek(0);
});
on("segments", () => seek(player.frame));
on("redraw", () => seek(player.frame));
