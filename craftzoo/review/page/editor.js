// Correcting the segment under the playhead, and the bars that describe it.

import { $, count, press } from "./dom.js";
import { pause, player, seek } from "./player.js";
import { edit, inTurn, on, open, placeAt, reload, save, store, timeOf } from "./store.js";

const current = () => store.recording.segments[placeAt(player.frame)];

/** Edit the segment that is under the playhead when its turn comes. */
const editHere = (action, value = () => null) =>
  edit(() => ({ action, frame: player.frame, value: value() }));

export const split = () => edit(() => player.frame > current().first && { action: "split", frame: player.frame });
export const merge = () => editHere("merge");
export const discard = () => editHere("discard", () => !current().discarded);
export const review = () => editHere("review", () => !store.recording.row.reviewed);

/** Move the cut that is nearest to the playhead, and show the frame after it. */
export function nudge(by) {
  let to;
  pause();
  edit(() => {
    const [own, next] = store.recording.segments.slice(placeAt(player.frame));
    const isNext = next && (own === store.recording.segments[0] || next.first - player.frame < player.frame - own.first);
    const frame = (isNext ? next : own).first;
    to = by === "here" ? player.frame : frame + by;
    return to !== frame && { action: "move", frame, to };
  }, () => seek(to));
}

export const jump = (by) => inTurn(() => {
  if (!store.recording) return;
  const { segments } = store.recording;
  const place = by < 0 && player.frame > current().first && !player.playing ? placeAt(player.frame) : placeAt(player.frame) + by;
  if (segments[place]) seek(segments[place].first);
});

export const undo = (redo) => inTurn(async () => {
  if (!store.run[redo ? "redo" : "undo"]) return;
  const { number } = await save("undo", { redo, revision: store.run.revision });
  await reload();
  if (number !== null && number !== store.recording?.row.number) await open(number);
});

export function startNaming() {
  pause();
  $("name").focus();
  $("name").select();
}

function describe() {
  const { row, segments, frames } = store.recording;
  const place = placeAt(player.frame);
  const { first, last, label, discarded } = segments[place];
  const cut = segments[place - 1];
  const sure = cut?.confidence == null ? "" : `, ${Math.round(100 * cut.confidence)}% confident`;
  const origin = !cut ? "" : cut.marked ? " Its cut is yours." : ` Cut by ${cut.reason ?? "the method"}${sure}.`;
  $("file").textContent = row.file;
  $("position").textContent = `Frame ${player.frame.toLocaleString("en")} of ${count(frames, "frame")}, ${timeOf(player.frame).toFixed(2)} s`;
  $("segment").textContent = `Segment ${place + 1} of ${segments.length}: frames ${first} to ${last}.${origin}`;
  if (document.activeElement !== $("name")) $("name").value = label ?? "";
  $("split").disabled = player.frame === first;
  $("merge").disabled = place === 0;
  press($("discard"), discarded);
  press($("review"), row.reviewed);
}

let named = null;  // the frame that the name is being typed for, and the revision at that time
let isTyped = false;
$("name").onfocus = () => {
  pause();
  isTyped = false;
  inTurn(() => { named = { frame: player.frame, revision: store.recording?.revision }; });
};
$("name").oninput = () => { isTyped = true; };
$("name").onblur = () => {
  const value = $("name").value.trim();
  const isNew = () => value !== (store.recording.segments[placeAt(named.frame)].label ?? "");
  if (isTyped) edit(() => isNew() && { action: "name", value, ...named });
  inTurn(() => store.recording && describe());
};
$("name").onkeydown = ({ key, isComposing }) => {
  if (key === "Escape") isTyped = false;
  if (!isComposing && (key === "Enter" || key === "Escape")) setTimeout(() => $("name").blur());
};

on("frame", describe);
