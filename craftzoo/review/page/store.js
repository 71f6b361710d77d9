// What the page knows of the run, and the one queue through which it changes anything.

import { $, notify } from "./dom.js";
import { get, post } from "./server.js";

/** `run` is the overview. `recording` has the open one's segments and signals. */
export const store = Object.assign(new EventTarget(), { run: null, recording: null });

export const on = (type, listener) => store.addEventListener(type, listener);
export const announce = (type) => store.dispatchEvent(new Event(type));

let queue = Promise.resolve();
let waiting = 0;

/** Do `work` after all earlier work, so that each quick keystroke sees what the last one did. */
export function inTurn(work) {
  waiting += 1;
  queue = queue.then(work).catch(async (error) => {
    notify(error.message, { error: true });
    if (error.status === 409) await reload().catch(() => {});
  }).finally(() => { waiting -= 1; });
  return queue;
}

export const isBusy = () => waiting > 0;

export async function reload() {
  store.run = await get("overview");
  announce("run");
  const number = store.recording?.row.number;
  if (number === undefined) return;
  const same = store.run.recordings[number]?.file === store.recording.row.file;
  await open(same ? number : 0);
}

export async function open(number) {
  const signals = get("signals", { number }).catch((error) => ({ error: error.message }));
  const found = await get("segments", { number });
  const { tracks = [], ...rest } = await signals;
  const isSame = store.recording?.row.file === found.row.file && store.recording.frames === rest.frames;
  store.recording = { frames: found.row.frames, fps: 20, events: [], ...rest, tracks: tracks.map(unpacked) };
  take(found);
  announce(isSame ? "segments" : "opened");
}

/** Send a change, and show it as saved only once the server has it on disk. */
export async function save(name, values) {
  $("saved").textContent = "Saving\u2026";
  try {
    const answer = await post(name, values);
    $("saved").textContent = "Saved";
    if ($("notice").className === "error") notify("");
    return answer;
  } catch (error) {
    $("saved").textContent = "Not saved";
    throw error;
  }
}

/** Edit the open recording. `request` gives the values, or null for no edit. */
export const edit = (request, after = () => {}) => inTurn(async () => {
  const values = store.recording && request();
  if (!values) return;
  const { row, revision } = store.recording;
  take(await save("edit", { number: row.number, revision, ...values }));
  const { names } = store.run;
  if (values.action === "name" && values.value && !names.some(([name]) => name === values.value)) {
    names.push([values.value, 1]);
  }
  after();
  announce("segments");
});

/** The place in `segments` of the last one that starts at or before `frame`. */
export function placeAt(frame) {
  const { segments } = store.recording;
  let [low, high] = [0, segments.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (segments[middle].first <= frame) low = middle;
    else high = middle - 1;
  }
  return low;
}

export const timeOf = (frame) => store.recording.times?.[frame] ?? frame / store.recording.fps;

function take({ segments, history, ...rest }) {
  Object.assign(store.recording, rest, {
    segments: segments.map(([first, last, label, reason, confidence, marked, discarded]) =>
      ({ first, last, label, reason, confidence, marked, discarded })),
  });
  // If another tab has edited too, keep the old revision, so that the next poll loads everything.
  const edits = (revision) => Number(revision.split("-")[1]);
  if (edits(history.revision) <= edits(store.run.revision) + 1) Object.assign(store.run, history);
  store.run.recordings[rest.row.number] = rest.row;
}

function unpacked(track) {
  const text = atob(track.values);
  const values = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) values[place] = text.charCodeAt(place);
  return { ...track, values };
}
