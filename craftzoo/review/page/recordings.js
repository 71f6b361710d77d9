// The list of recordings. The unreviewed ones with the least certain cuts come first.

import { $, count, element, press } from "./dom.js";
import { inTurn, on, open, store } from "./store.js";

const AT_ONCE = 100;  // More are added on scrolling.

let order = [];  // It stays as it is during edits, so that rows do not jump.
let limit = AT_ONCE;
const buttons = [];  // by number. They are kept, since a click on one that is replaced is lost.

export const first = () => order[0];

export const openNext = (by) => inTurn(() => {
  const numbers = matching();
  const number = numbers[numbers.indexOf(store.recording?.row.number) + by];
  return number === undefined ? null : open(number);
});

function matching() {
  const words = $("search").value.toLowerCase().split(/\s+/);
  const has = (number) => words.every((word) => store.run.recordings[number].file.toLowerCase().includes(word));
  return order.filter(has);
}

function row(number) {
  const { file, frames, segments, certainty, reviewed, missing } = store.run.recordings[number];
  const state = missing ? "not found" : reviewed ? "reviewed" : `${Math.round(100 * certainty)}% sure`;
  const about = `${count(frames, "frame")}, ${count(segments, "segment")}, ${state}`;
  const className = missing ? "missing" : reviewed ? "reviewed" : "";
  const onclick = () => inTurn(() => open(number));
  const button = buttons[number] ??= element("button", { onclick }, element("b", {}), element("small", {}));
  Object.assign(button, { className, title: file });
  [button.firstChild.textContent, button.lastChild.textContent] = [file, about];
  press(button, number === store.recording?.row.number);
  return button;
}

function draw() {
  const { recordings } = store.run;
  const rows = matching().slice(0, limit).map(row);
  const reviewed = recordings.filter((one) => one.reviewed).length;
  $("tally").textContent = `${reviewed} of ${recordings.length.toLocaleString("en")} reviewed. Least certain first.`;
  const { children } = $("recordings");
  if (rows.length && rows.length === children.length && rows.every((one, place) => one === children[place])) return;
  $("recordings").replaceChildren(...(rows.length ? rows : [element("p", {}, "No recording has that name.")]));
}

$("search").oninput = draw;
$("search").onkeydown = ({ key }) => {
  if (key === "Enter" && matching().length) inTurn(() => open(matching()[0]));
  if (key === "Enter" || key === "Escape") $("search").blur();
};
$("recordings").onscroll = ({ target }) => {
  if (limit >= order.length || target.scrollTop + 2 * target.clientHeight < target.scrollHeight) return;
  limit += AT_ONCE;
  draw();
};

on("run", () => {
  const sorted = store.run.recordings.toSorted((a, b) =>
    a.missing - b.missing || a.reviewed - b.reviewed || a.certainty - b.certainty);
  order = sorted.map(({ number }) => number);
  draw();
});
on("segments", draw);
on("opened", () => {
  limit = Math.max(limit, matching().indexOf(store.recording.row.number) + 1);
  draw();
  $("recordings").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
});
