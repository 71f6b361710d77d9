// Starts the page, and joins its keys and buttons to what they do.

import { $, element, notify } from "./dom.js";
import * as editor from "./editor.js";
import * as jobs from "./jobs.js";
import { changeSpeed, step, toggleLoop, togglePlay } from "./player.js";
import * as recordings from "./recordings.js";
import { address } from "./server.js";
import { isShown, showSkills } from "./skills.js";
import { announce, inTurn, on, open, reload, store } from "./store.js";
import { zoom } from "./timeline.js";

/** The keys, what they do, and for each key its action and any button that does the same. */
const EDITING = [
  ["Play or pause", { Space: [togglePlay, "play"] }],
  ["Previous or next frame", { ArrowLeft: [() => step(-1), "back"], ArrowRight: [() => step(1), "forward"] }],
  ["Ten frames back or on", { "Shift+ArrowLeft": [() => step(-10)], "Shift+ArrowRight": [() => step(10)] }],
  ["Previous or next segment", { ArrowUp: [() => editor.jump(-1)], ArrowDown: [() => editor.jump(1)] }],
  ["Loop this segment", { l: [toggleLoop, "loop"] }],
  ["Slower or faster", { "[": [() => changeSpeed(-1)], "]": [() => changeSpeed(1)] }],
  ["Zoom out or in, as scrolling does", { "-": [() => zoom(2), "zoom-out"], "+": [() => zoom(0.5), "zoom-in"], "=": [() => zoom(0.5)] }],
  ["Nudge the nearest cut, or drag it", { ",": [() => editor.nudge(-1)], ".": [() => editor.nudge(1)] }],
  ["Move the nearest cut to this frame", { c: [() => editor.nudge("here")] }],
  ["Split at this frame", { s: [editor.split, "split"] }],
  ["Merge with the previous segment", { m: [editor.merge, "merge"] }],
  ["Discard, or take back in", { d: [editor.discard, "discard"] }],
  ["Name this segment", { n: [editor.startNaming] }],
  ["Mark the recording as reviewed", { r: [editor.review, "review"] }],
  ["Previous or next recording", { k: [() => recordings.openNext(-1)], j: [() => recordings.openNext(1)] }],
  ["Search the recordings", { "/": [() => $("search").focus()] }],
];
const ANYWHERE = [
  ["Undo or redo", { z: [() => editor.undo(false), "undo"], y: [() => editor.undo(true), "redo"] }],
  ["Teach", { t: [() => jobs.start("teach"), "teach"] }],
  ["Recordings or skills", { g: [() => showSkills(!isShown())] }],
  ["Export", { e: [() => $("export").click()] }],
  ["These keys", { "?": [() => $("help").click()] }],
];
const ARROWS = { ArrowLeft: "\u2190", ArrowRight: "\u2192", ArrowUp: "\u2191", ArrowDown: "\u2193" };

for (const [text, keys] of [...EDITING, ...ANYWHERE]) {
  const shown = Object.keys(keys).map((key) => key.replace(/Arrow\w+|^[a-z]$/, (one) => ARROWS[one] ?? one.toUpperCase()));
  $("key-list").append(element("dt", {}, ...shown.flatMap((key) => [" ", element("kbd", {}, key)])), element("dd", {}, text));
  for (const [action, button] of Object.values(keys)) if (button) $(button).onclick = () => action();
}

document.onkeydown = (event) => {
  const { target, shiftKey } = event;
  let key = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (key in ARROWS && shiftKey) key = `Shift+${key}`;
  if (key === "z" && shiftKey) key = "y";
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z" && key !== "y");
  if (isBrowsers || target.matches("input, select") || (key === "Space" && target.closest("[popover]"))) return;
  const found = [...(isShown() ? [] : EDITING), ...ANYWHERE].find(([, keys]) => key in keys);
  if (!found || !store.run) return;
  event.preventDefault();
  found[1][key][0]();
};

$("show-cuts").onclick = () => showSkills(false);
$("show-skills").onclick = () => showSkills(true);
$("group").onclick = () => jobs.start("group");
$("dismiss").onclick = () => notify("");
$("speed").onchange = () => $("speed").blur();
$("export-clips").onclick = () => {
  $("exports").hidePopover();
  jobs.start("clips");
};

function describeRun() {
  const { name, names, undo, redo, isDataset } = store.run;
  document.title = `${name} \u00b7 craftzoo review`;
  $("run-name").textContent = name;
  Object.assign($("undo"), { disabled: !undo, title: undo ? `Undo: ${undo}` : "" });
  Object.assign($("redo"), { disabled: !redo, title: redo ? `Redo: ${redo}` : "" });
  $("names").replaceChildren(...names.filter(([value]) => value).map(([value]) => element("option", { value })));
  $("export-ranges").hidden = !isDataset;
}

on("run", describeRun);
on("segments", describeRun);
on("opened", () => {
  const { number, file } = store.recording.row;
  history.replaceState(null, "", `#${number}`);
  Object.assign($("export-vtt"), { href: address("export", { kind: "vtt", number }), download: `${file.replace(/\.\w+$/, "")}.vtt` });
});
new ResizeObserver(() => announce("redraw")).observe($("stage"));
matchMedia("(prefers-color-scheme: dark)").onchange = () => announce("redraw");

await inTurn(async () => {
  await reload();
  const number = store.run.recordings[location.hash.slice(1)]?.number ?? recordings.first();
  if (number === undefined) $("file").textContent = "This run has no segments.";
  else await open(number);
});
if (store.run) jobs.poll();
