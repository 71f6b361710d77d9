"""Theorem 3.4 of the SBD paper, on a source that meets its assumptions, with the exact predictor.

    python -m benchmarks.boundaries.theorem

On each of a few screens, each skill has an action of its own, and another that it slips into. The
screen also shows the skill that acted last, so the exact predictor needs no memory. What it cannot
know is whether the agent switches at this step.
"""

from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from craftzoo.actions.crafter import CRAFTER
from craftzoo.segmentation.detector import Signals, as_detection
from craftzoo.segmentation.detectors.plus.detector import SBDPlus
from craftzoo.segmentation.detectors.sbd import SBD
from craftzoo.segmentation.scores import count_matches

SKILLS, SCREENS, SWITCH, SLIP = 4, 2, 0.019, 0.002
K, C, DELTA, M = 50, 0.99, 0.003, 0.01  # of assumptions 3.1 to 3.3

# The theorem bounds a ratio of probabilities. Its negative logarithm is the loss above the mean.
CALM_BOUND = -log((K - 1) * C / K)
SWITCH_BOUND = -log(K * M / (2 * (K - 1)) + 1 / (C * (K - 1)))


class Run(NamedTuple):
    """Each step's skill, screen and action, and the exact predictor's loss."""

    skills: NDArray[np.int64]
    screens: NDArray[np.int64]
    actions: NDArray[np.int64]
    losses: NDArray[np.float64]

    @property
    def switches(self) -> list[int]:
        return (np.flatnonzero(np.diff(self.skills)) + 1).tolist()


def policies() -> NDArray[np.float64]:
    """`(skills, screens, actions)`. No two skills share an action on one screen."""
    own = np.add.outer(np.arange(SKILLS), SKILLS * np.arange(SCREENS))
    one_hot = np.eye(2 * SKILLS)
    return (1 - SLIP) * one_hot[own] + SLIP * one_hot[(own + SKILLS) % (2 * SKILLS)]


def run(steps: int, seed: int) -> Run:
    random = np.random.default_rng(seed)
    jumps = (random.random(steps) < SWITCH) * random.integers(1, SKILLS, steps)
    skills, screens = np.cumsum(jumps) % SKILLS, random.integers(SCREENS, size=steps)
    actions = (policies()[skills, screens].cumsum(1) > random.random((steps, 1))).argmax(1)
    moves = np.where(np.eye(SKILLS), 1 - SWITCH, SWITCH / (SKILLS - 1))
    predictor = np.einsum("ij,jsa->isa", moves, policies())  # the law of total probability
    shown = np.concatenate([[0], skills[:-1]])
    return Run(skills, screens, actions, -np.log(predictor[shown, screens, actions]))


def breaches(played: Run) -> dict[str, tuple[float, float]]:
    """For calm steps and for switches: the share beyond their bound, and the share allowed.

    As in Algorithm 1, the mean is over the t steps since the last switch, without that one.
    """
    steps, firsts = np.arange(len(played.skills)), np.array([0, *np.add(played.switches, 1)])
    first = firsts[np.searchsorted(firsts, steps, side="right") - 1]
    steps, first = steps[steps > first], first[steps > first]
    sums = np.concatenate([[0], np.cumsum(played.losses)])
    rise = played.losses[steps] - (sums[steps] - sums[first]) / (steps - first)
    switched = np.isin(steps, played.switches)
    allowed = np.minimum((steps - first)[switched] * DELTA, 1).mean()
    return {
        "calm": (np.mean(rise[~switched] >= CALM_BOUND), DELTA),
        "switch": (np.mean(rise[switched] <= SWITCH_BOUND), allowed),
    }


def found(played: Run) -> dict[str, tuple[float, float]]:
    """Each method's precision and recall, counting only cuts on the very step of a switch."""
    steps, losses = np.arange(len(played.skills)), played.losses.astype(np.float32)
    actions = {"action": played.actions}
    signals = Signals(len(steps), steps, {}, action_space=CRAFTER, actions=actions, losses=losses)
    detectors = {
        "sbd": SBD().configured(gap=(CALM_BOUND + SWITCH_BOUND) / 2),
        "sbd-plus": SBDPlus().configured(mean_length=1 / SWITCH),
    }
    scores = {}
    for name, detector in detectors.items():
        detector.fit([signals])
        made = as_detection(detector.detect(signals), signals).cuts
        hits = count_matches([cut.frame for cut in made], played.switches, 0)
        scores[name] = hits / len(made), hits / len(played.switches)
    return scores


def main() -> None:
    played = run(200_000, seed=1)
    print(f"{len(played.switches):,} switches in {len(played.skills):,} steps")
    print(f"Bounds: under {CALM_BOUND:.3f} nats when calm, over {SWITCH_BOUND:.2f} at a switch")
    for name, (share, allowed) in breaches(played).items():
        print(f"{name}: {share:.2%} beyond the bound, {allowed:.2%} allowed")
    for name, (precision, recall) in found(played).items():
        print(f"{name}: precision {precision:.3f}, recall {recall:.3f}")


if __name__ == "__main__":
    main()
