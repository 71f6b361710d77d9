"""How soon the review page is usable, and how soon an edit is saved and shown, in large runs.

It needs Playwright and Chromium. The recordings are made-up tables of state.
"""

import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import craftzoo
from benchmarks.common import machine, spread

RUNS = {"2,000 recordings": (2_000, 200), "100,000 frames, 5,000 segments": (1, 100_000)}
LOADS, EDITS = 5, 20
TIME_AN_EDIT = """async (key) => {
    const { inTurn } = await import("./store.js");
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await inTurn(() => {});
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def make_run(folder: Path, recordings: int, frames: int) -> Path:
    if not (folder / "run" / "summary.json").exists():
        (data := folder / "data").mkdir(parents=True, exist_ok=True)
        (data / "game.yaml").write_text("{fps: 30, state: [a, b, c, d]}")
        for number in range(recordings):
            state = np.random.default_rng(number).normal(size=(frames, 4)).cumsum(axis=0)
            np.savetxt(data / f"{number}.csv", state, "%.2f", ",", header="a,b,c,d")
        craftzoo.segment(data, out=folder / "run", method="fixed", mean_length=20, report=False)
    (folder / "run" / "corrections.jsonl").unlink(missing_ok=True)
    return folder / "run"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out
    print(
        f"{machine()}\n\n| Run | Server starts, s | Page usable, s | Edit, ms |\n|---|---|---|---|"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, sizes in RUNS.items():
            run = make_run(out / str(sizes[0]), *sizes)
            command = [sys.executable, "-m", "craftzoo", "review", run, "--open", "false"]
            start, page, loads = time.perf_counter(), browser.new_page(), []
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
                address, starting = server.stdout.readline(), time.perf_counter() - start
                for _ in range(LOADS):
                    start = time.perf_counter()
                    page.goto(address)
                    page.wait_for_selector("#screen[data-frame]")
                    loads.append(time.perf_counter() - start)
                page.keyboard.press("ArrowDown")
                edits = [page.evaluate(TIME_AN_EDIT, ".,"[turn % 2]) for turn in range(EDITS)]
                page.close()
                server.terminate()
            assert len((run / "corrections.jsonl").read_text().splitlines()) == EDITS
            print(f"| {name} | {starting:.1f} | {spread(loads, 2)} | {spread(edits, 0)} |")


if __name__ == "__main__":
    main()
