"""A made-up arm that reaches from place to place, with continuous actions and true boundaries."""

import numpy as np

from craftzoo import Episode
from craftzoo.segmentation.table import Segment

PLACES = {"left": (-80, 300), "right": (90, 320), "up": (0, 420)}
NAMES = ("x", "y")


def reaches(seed, count=8, *, video=False):
    """An episode, and its reaches, each named after where it ends."""
    random, place, rows, truth = np.random.default_rng(seed), "up", [], []
    for _ in range(count):
        start, place = PLACES[place], str(random.choice(sorted(PLACES.keys() - {place})))
        time = np.linspace(0, 1, random.integers(24, 40), endpoint=False)[:, None]
        truth.append(Segment(len(rows), len(rows) + len(time) - 1, label=place))
        rows += [*(start + np.subtract(PLACES[place], start) * time**2 * (3 - 2 * time))]
    state = np.array(rows) + random.normal(0, 0.05, (len(rows), 2))
    targets = np.vstack([state[1:], state[-1:]])
    frames = np.zeros((len(state), 16, 16, 3), np.uint8)
    frames[
        range(len(state)), (state[:, 1] // 10 - 29).astype(int), (state[:, 0] // 15 + 6).astype(int)
    ] = 255
    actions = {"to_x": targets[:, 0], "to_y": targets[:, 1]}
    shown = frames if video else None
    return Episode(f"take{seed}", shown, 30, actions=actions, state=state, state_names=NAMES), truth


def write_takes(folder, seeds, count=8):
    """Tables with no video, their game.yaml, and beside the folder, the labels of each take."""
    folder.mkdir(parents=True, exist_ok=True)
    game = "name: arm\nfps: 30\nheads: {to_x: number, to_y: number}\nstate: [x, y]\n"
    (folder / "game.yaml").write_text(game)
    truth = {}
    for seed in seeds:
        episode, truth[f"take{seed}.csv"] = reaches(seed, count)
        rows = np.column_stack([*episode.actions.values(), episode.state])
        np.savetxt(
            folder / f"take{seed}.csv", rows, "%.3f", ",", header="to_x,to_y,x,y", comments=""
        )
    return truth


def write_labels(path, truth):
    rows = (f"{name},{s.first},{s.last},{s.label or ''}" for name in truth for s in truth[name])
    path.write_text("\n".join(["file,first,last,label", *rows]))
    return path
