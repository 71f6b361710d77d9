import numpy as np
import pytest

from craftzoo.evaluation.following import following_scores, share_of_reference


def test_scores_are_shares_of_the_demonstrator_averaged_over_tasks():
    reference = np.array([[10, 10], [1, 3], [4, 4]], float)
    by_prompt = np.array([[5, 1, 3], [0, 2, 0], [4, 0, 0]], float)

    scores = following_scores(by_prompt[..., None].repeat(2, axis=-1), reference)

    assert scores["right_prompt"]["mean"] == pytest.approx((0.5 + 1 + 0) / 3)
    assert scores["wrong_prompts"]["mean"] == pytest.approx((0.2 + 0 + 0.5) / 3)


def test_the_interval_holds_the_mean_and_narrows_with_more_worlds():
    counts = np.random.default_rng(0).poisson(2, (3, 400)).astype(float)

    few, many = (share_of_reference(counts[:, :n], np.full((3, n), 4.0)) for n in (25, 400))

    assert many["interval"][0] < many["mean"] < many["interval"][1]
    assert np.ptp(few["interval"]) / np.ptp(many["interval"]) == pytest.approx(4, rel=0.3)


def test_a_task_that_the_demonstrator_never_achieves_is_left_out():
    counts, reference = np.ones((2, 3)), np.array([[2.0] * 3, [0.0] * 3])

    assert share_of_reference(counts, reference)["mean"] == 0.5
    assert share_of_reference(counts[1:], reference[1:])["mean"] is None
