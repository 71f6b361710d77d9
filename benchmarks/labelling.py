"""How well an IDM labels new Crafter play, and how well its labels serve for segmenting.

    python -m benchmarks.labelling IDM PREDICTOR --gap G --seeds 2001 2002 2003

An action is *visible* if the next frame differs from the one that a noop would have given, which
is found by playing both in copies of the game. Boundaries come from the loss alone, because plain
video has no events. An episode's last frame has no action, and is not scored.
"""

import argparse
import pickle
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

import craftzoo
from benchmarks.common import machine, spread
from craftzoo.actions.crafter import NOOP
from craftzoo.corpus.packing import write_shards
from craftzoo.recordings.episode import Episode, Source
from craftzoo.recordings.video import VideoFrames
from craftzoo.recordings.video.writing import write_video
from craftzoo.segmentation.scores import TOLERANCE, count_matches
from craftzoo.worlds.crafter.world import CrafterWorld
from craftzoo.worlds.demonstration import demonstrate
from craftzoo.worlds.world import Style, world_seeds
from craftzoo.zoo.idm import IDM


def visible(episode: Episode, style: Style, seed: int) -> NDArray[np.bool_]:
    """Replay `episode`, and say for each action but the last whether it had a visible effect."""
    world, _ = CrafterWorld.for_recording(style, seed)
    assert isinstance(world, CrafterWorld)
    world.reset(seed=seed)
    seen = []
    for action, recorded in zip(episode.actions["action"], episode.frames[1:], strict=False):
        other = pickle.loads(pickle.dumps(world.game))
        other.advance(NOOP)
        frame = world.step(action)[0]
        assert np.array_equal(frame, recorded), "The replay has left the recording."
        seen.append(not np.array_equal(frame, other.draw()))
        assert action != NOOP or not seen[-1], "A copy of the game plays differently."
    return np.array(seen)


def f1(found: Sequence[Sequence[int]], true: Sequence[Sequence[int]]) -> float:
    hits = sum(count_matches(*pair, TOLERANCE) for pair in zip(found, true, strict=True))
    return 2 * hits / sum(map(len, [*found, *true]))


def cuts(episodes: Sequence[Episode], folder: Path, **options: object) -> list[list[int]]:
    sources = [Source(e.name, e.name, e.name, len(e), partial(replace, e)) for e in episodes]
    write_shards(sources, folder, workers=1)
    result = craftzoo.segment(folder, events=False, **options)  # type: ignore[arg-type]
    return [[s.first for s in result.segments[episode.name][1:]] for episode in episodes]


def measure(idm: IDM, args: argparse.Namespace, style: Style, seed: int) -> dict[str, float]:
    seeds = world_seeds("record", seed, args.episodes)
    episodes = [demonstrate(str(one), "crafter", style, one) for one in seeds]
    shown = np.concatenate([visible(e, style, s) for e, s in zip(episodes, seeds, strict=True)])
    true = np.concatenate([episode.actions["action"][:-1] for episode in episodes])
    predictor = craftzoo.load(args.predictor)
    guesses = defaultdict(list)
    with TemporaryDirectory() as temporary:
        folder, options = Path(temporary), {"checkpoint": predictor, "gap": args.gap}
        for episode in episodes:
            write_video(folder / "play.mp4", episode.frames, episode.fps)
            guesses["IDM"].append(idm.label(episode.frames)["action"])
            guesses["IDM on H.264"].append(idm.label(VideoFrames(folder / "play.mp4"))["action"])
            log_probs = predictor(episode.frames[:][None]).log_probs["action"]
            guesses["predictor, no future"].append(log_probs[0].argmax(dim=-1).numpy())
        plain = [Episode(episode.name, episode.frames, episode.fps) for episode in episodes]
        by_truth = cuts(episodes, folder / "true", **options)
        by_labels = cuts(plain, folder / "plain", idm=idm, **options)
    figures = {"steps that are visible": shown.mean()}
    for name, parts in guesses.items():
        right = np.concatenate([part[:-1] for part in parts]) == true
        figures |= {f"{name}: visible steps": right[shown].mean()}
        figures |= {f"{name}: all steps": right.mean()}
        if name == "IDM":
            by_action = [right[shown & (true == one)].mean() for one in np.unique(true[shown])]
            figures["IDM: visible steps, mean over actions"] = np.mean(by_action)
    evenly = [
        np.linspace(0, len(episode), len(found) + 2)[1:-1].round().astype(int).tolist()
        for episode, found in zip(episodes, by_labels, strict=True)
    ]
    figures["boundary F1"] = f1(by_labels, by_truth)
    figures["boundary F1 of as many even cuts"] = f1(evenly, by_truth)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("idm", help="a checkpoint of idm/crafter")
    parser.add_argument("predictor", help="a checkpoint of vpt/crafter")
    parser.add_argument("--gap", type=float, required=True, help="for both segmentations")
    parser.add_argument("--seeds", type=int, nargs="+", required=True, help="of the recordings")
    parser.add_argument("--episodes", type=int, default=20, help="for each seed and noise")
    parser.add_argument("--noise", type=float, nargs="+", default=[0.0, 0.3, 1.0])
    args = parser.parse_args()
    idm = craftzoo.load(args.idm)
    print(f"{machine()}. In percent: the median over seeds, and their range.")
    for noise in args.noise:
        runs = [measure(idm, args, Style(noise=noise), seed) for seed in args.seeds]
        print(f"{noise:.0%} random actions")
        for name in runs[0]:
            print(f"  {name:<40} {spread([100 * run[name] for run in runs])}", flush=True)


if __name__ == "__main__":
    main()
