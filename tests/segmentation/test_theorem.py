import numpy as np
import pytest

from benchmarks.boundaries import theorem


@pytest.fixture(scope="module")
def played():
    return theorem.run(40_000, seed=0)


def test_the_source_meets_the_assumptions(played):
    chances, switches = theorem.policies(), np.array(played.switches)
    own = chances[played.skills, played.screens, played.actions]
    old = chances[played.skills[switches - 1], played.screens[switches], played.actions[switches]]

    assert theorem.SWITCH < 1 / theorem.K
    assert len(switches) / len(own) == pytest.approx(theorem.SWITCH, rel=0.1)
    assert np.mean(own > theorem.C) > 1 - theorem.DELTA
    assert old.max() / own.min() < theorem.M / 2


def test_the_losses_respect_both_bounds(played):
    breaches = theorem.breaches(played)

    assert theorem.CALM_BOUND < theorem.SWITCH_BOUND
    assert 0 < breaches["calm"][0] < breaches["calm"][1]
    assert breaches["switch"][0] < breaches["switch"][1]


def test_the_losses_of_a_wrong_predictor_do_not(played):
    late = played._replace(losses=np.roll(played.losses, 5))

    assert all(share > allowed for share, allowed in theorem.breaches(late).values())


def test_planted_switches_are_found_on_their_very_step():
    for precision, recall in theorem.found(theorem.run(6_000, seed=0)).values():
        assert precision > 0.85
        assert recall > 0.85
