"""The kinds of play that the methods are scored on, with their recordings and predictors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.boundaries import errands
from craftzoo.cli.main import main
from craftzoo.pipelines.record import record

DEMO_SKILLS = [f"collect_{thing}" for thing in ("wood", "stone", "coal", "sapling", "drink")]
DEMO_SKILLS += ["eat_cow", "place_table", "make_wood_pickaxe"]
TRAINING_SEED = 620

Recorder = Callable[..., object]
_script = partial(record, "crafter", skills=DEMO_SKILLS, daylight=True, workers=1)
_drags = partial(record, "crafting", split="paper_drags", workers=1)


@dataclass(frozen=True)
class Fit:
    """A predictor that is trained on recordings of its own, from scratch or from `start`."""

    name: str
    recorder: Recorder
    episodes: int
    config: str
    steps: int
    start: str | None = None


@dataclass(frozen=True)
class Setting:
    """`episodes` make one corpus."""

    recorder: Recorder
    episodes: int
    predictor: str | Fit
    has_events: bool = True


_DRAGS = Fit("drags", _drags, 80, "vpt/crafting", 2000)
_ERRANDS = Fit(
    "errands", partial(errands.record, noise=0.05), 120, "vpt/crafter", 600, "crafter-vpt"
)
SETTINGS = {
    "crafter": Setting(_script, 50, "crafter-vpt"),
    "crafter-noisy": Setting(partial(_script, noise=0.1), 50, "crafter-vpt"),
    "drags": Setting(_drags, 8, _DRAGS, has_events=False),
    "errands": Setting(errands.record, 24, _ERRANDS),
    "errands-noisy": Setting(partial(errands.record, noise=0.1), 24, _ERRANDS),
}
MAIN_SETTINGS = ("crafter", "crafter-noisy", "drags")


def corpus(folder: Path, recorder: Recorder, episodes: int, seed: int) -> Path:
    if not (folder / "truth.jsonl").exists():
        recorder(folder, episodes=episodes, seed=seed)
    return folder


def checkpoint(out: Path, predictor: str | Fit) -> str:
    """Train the predictor if it is not a published one. A finished fit is not done again."""
    if isinstance(predictor, str):
        return predictor
    folder = out / predictor.name
    data = corpus(folder / "train", predictor.recorder, predictor.episodes, TRAINING_SEED)
    start = ["--init_from", predictor.start] if predictor.start else []
    return fit(predictor.config, data, predictor.steps, folder / "predictor", *start)


def fit(config: str, data: Path, steps: int, out: Path, *flags: str) -> str:
    """Run `craftzoo fit`, and return its last checkpoint."""
    options = {
        "--config": config,
        "--data.root": data,
        "--seed_everything": 0,
        "--trainer.max_steps": steps,
        "--trainer.default_root_dir": out,
    }
    if status := main(["fit", *flags, *(str(word) for pair in options.items() for word in pair)]):
        raise SystemExit(status)
    return str(out / "last.ckpt")
