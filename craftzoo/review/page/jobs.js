// Teaching, grouping and writing clips, and noticing what other tabs and new runs have changed.

import { $, notify } from "./dom.js";
import { get, post } from "./server.js";
import { inTurn, isBusy, reload, store } from "./store.js";

const [QUICK, SLOW] = [250, 2000];  // milliseconds between polls, with and without a job

let running = null;  // the name of the job that is being followed
let timer = null;

export const start = (name) => inTurn(async () => {
  await post("job", { name });
  running = name;
  poll(0);
});

export function poll(delay = SLOW) {
  clearTimeout(timer);
  timer = setTimeout(async () => {
    if (!isBusy() && !document.hidden) await inTurn(check);
    poll(running ? QUICK : SLOW);
  }, delay);
}

async function check() {
  const { job, revision } = await get("status");
  $("teach").disabled = $("group").disabled = $("export-clips").disabled = job.running;
  if (revision !== store.run.revision) await reload();
  if (job.running) {
    running ??= "another tab's";
    notify(`${job.phase}\u2026`, { share: job.share });
  } else if (running) {
    const scores = running === "teach" ? store.run.scores.map(inWords) : [];
    notify(job.error ?? [job.message, ...scores].join(" "), { error: Boolean(job.error) });
    running = null;
  }
}

function inWords({ f1, f1_without: without, name_accuracy: names, used }) {
  const kept = used === "no examples" ? ", so the cuts are those without" : "";
  const named = names === undefined ? "" : ` Held-out names are ${Math.round(100 * names)}% right.`;
  return `Leave-one-out F1 is ${f1.toFixed(2)} with your examples and ${without.toFixed(2)} without${kept}.${named}`;
}
