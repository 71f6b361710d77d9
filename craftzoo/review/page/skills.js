// The gallery: playing clips for each name, to rename, merge, move and jump from.

import { $, colourOfName, count, element, notify, press } from "./dom.js";
import { pause, seek } from "./player.js";
import { address, get } from "./server.js";
import { announce, inTurn, on, open, reload, save, store } from "./store.js";

let chosen = null;  // a name, or "" for the segments that have none

export const isShown = () => !$("skills").hidden;

export function showSkills(shown) {
  pause();
  $("skills").hidden = !shown;
  $("cuts").hidden = shown;
  press($("show-skills"), shown);
  press($("show-cuts"), !shown);
  if (shown) inTurn(reload);
  else announce("redraw");
}

function draw() {
  const { names } = store.run;
  if (!names.some(([name]) => name === chosen)) chosen = names[0]?.[0] ?? "";
  $("skill-list").replaceChildren(...names.map(([name, segments]) => {
    const swatch = element("i");
    swatch.style.background = colourOfName(name);
    const onclick = () => { chosen = name; draw(); };
    const title = element("b", {}, swatch, name || "No name");
    const button = element("button", { onclick }, title, element("small", {}, count(segments, "segment")));
    press(button, name === chosen);
    return button;
  }));
  $("skill-title").textContent = chosen || "Segments with no name";
  $("new-name").disabled = $("rename").lastElementChild.disabled = !chosen;
  inTurn(() => addClips(0));
}

async function addClips(skip) {
  const members = await get("members", { name: chosen, skip });
  const total = store.run.names.find(([name]) => name === chosen)?.[1] ?? 0;
  if (!skip) $("gallery").replaceChildren();
  if (!total) $("gallery").append(element("p", {}, "Every segment is discarded."));
  $("gallery").append(...members.map(card));
  $("more").hidden = skip + members.length >= total;
}

function card({ number, file, first, last, revision }) {
  const place = `${first}\u2013${last} in ${file}`;
  const clip = element("img", { loading: "lazy", alt: `Frames ${place}`, src: address("clip", { number, first, last }) });
  const onclick = () => inTurn(async () => {
    showSkills(false);
    await open(number);
    seek(first);
  });
  const mover = element("input", { placeholder: "Move to skill\u2026", ariaLabel: "Move to skill", maxLength: 200 });
  mover.setAttribute("list", "names");
  mover.onchange = () => inTurn(async () => {
    await save("edit", { number, revision, action: "name", frame: first, value: mover.value });
    await reload();
  });
  return element("figure", {}, clip, element("button", { onclick, title: `Go to frames ${place}` }, place), mover);
}

$("more").onclick = () => inTurn(() => addClips($("gallery").children.length));
$("rename").onsubmit = (event) => {
  event.preventDefault();
  const [old, name] = [chosen, $("new-name").value.trim().replace(/\s+/g, " ")];
  const merges = name !== old && store.run.names.some(([other]) => other === name);
  inTurn(async () => {
    await save("rename", { old, new: name, revision: store.run.revision });
    notify(`${merges ? "Merged" : "Renamed"} \u201c${old}\u201d ${merges ? "into" : "to"} \u201c${name}\u201d.`);
    $("new-name").value = "";
    $("new-name").blur();
    chosen = name;
    await reload();
  });
};

on("run", () => isShown() && draw());
