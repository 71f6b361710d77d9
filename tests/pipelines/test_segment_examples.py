from dataclasses import replace

import pytest

import craftzoo
from craftzoo import InputError
from craftzoo.segmentation.scores import count_matches
from craftzoo.segmentation.table import Segment, read_table
from tests.reaching import reaches, write_labels, write_takes


def until_left(segments):
    """This user's skills end only on the left, which no method could guess."""
    stops = sorted({s.last for s in segments if s.label == "left"} | {segments[-1].last})
    return [
        Segment(first, last)
        for first, last in zip([0, *(s + 1 for s in stops)], stops, strict=False)
    ]


def spans(segments):
    return [(s.first, s.last, s.label) for s in segments]


def f1(result, truth, names):
    found, true = (
        [[s.first for s in table[n][1:]] for n in names] for table in (result.segments, truth)
    )
    matches = sum(count_matches(one, other, 5) for one, other in zip(found, true, strict=True))
    return 2 * matches / sum(map(len, found + true))


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    return folder, write_takes(folder, range(6), count=12)


@pytest.fixture(scope="module")
def taught(takes, tmp_path_factory):
    out, truth = tmp_path_factory.mktemp("taught"), {n: until_left(s) for n, s in takes[1].items()}
    examples = write_labels(out / "examples.csv", dict([*truth.items()][:3]))
    return craftzoo.segment(takes[0], examples=examples, out=out, report=False), truth, out


def test_examples_teach_the_users_own_idea_of_a_boundary(takes, taught):
    result, truth, _ = taught
    marked, rest = [*truth][:3], [*truth][3:]

    (scores,) = result.summary["evidence"]["examples"]
    assert f1(result, truth, rest) > 0.9 > 0.6 > f1(craftzoo.segment(takes[0]), truth, rest)
    assert all(spans(result.segments[name]) == spans(truth[name]) for name in marked)
    assert (scores["used"], scores["f1"] > scores["f1_without"]) == ("trees", True)
    assert sorted(result.summary["mark_next"]) == rest


def test_what_was_learnt_cuts_a_recording_alone_in_the_same_way(takes, taught):
    result, _, out = taught

    again = craftzoo.segment(takes[0] / "take5.csv", learnt=out)

    assert again.segments["take5.csv"] == result.segments["take5.csv"]


def test_what_was_learnt_refuses_other_signals_and_damage(takes, taught, tmp_path):
    other = replace(reaches(0)[0], state_names=("u", "v"))
    (damaged := tmp_path / "learnt.safetensors").write_bytes(
        (taught[2] / damaged.name).read_bytes()[:-9]
    )

    with pytest.raises(InputError, match=r"state \(u, v\), and `learnt` is for .*state \(x, y\)"):
        craftzoo.segment(other, learnt=taught[2])
    with pytest.raises(InputError, match=r"learnt\.safetensors: .*Run with `examples` again"):
        craftzoo.segment(takes[0], learnt=damaged)


def test_what_was_learnt_refuses_another_rate_and_other_units(taught):
    episode = reaches(0)[0]
    scaled = {head: values * 57 for head, values in episode.actions.items()}

    with pytest.raises(InputError, match="120 frames a second, not 30"):
        craftzoo.segment(replace(episode, fps=120), learnt=taught[2])
    with pytest.raises(InputError, match="other units"):
        craftzoo.segment(
            replace(episode, state=episode.state * 57, actions=scaled), learnt=taught[2]
        )


def test_an_example_that_ends_far_past_its_recording_is_refused(takes, tmp_path):
    examples = write_labels(tmp_path / "a.csv", {"take0.csv": [Segment(0, 9), Segment(10, 9000)]})

    (failure,) = craftzoo.segment(takes[0], examples=examples).failures

    assert "ends at frame 9,000" in failure.error


def test_one_partly_marked_recording_names_the_rest_and_keeps_its_cuts(takes, tmp_path, craftzoo):
    folder, truth = takes
    part = truth["take0.csv"][1:9]
    examples = write_labels(tmp_path / "examples.csv", {"take0.csv": part})

    printed = craftzoo(
        "segment", folder, "--examples", examples, "--min_length", 5, "--out", tmp_path
    )

    found = {name: spans(segments) for name, segments in read_table(tmp_path).items()}
    assert set(spans(part)) < set(found["take0.csv"])
    assert len(found["take0.csv"]) == 12
    assert [name for *_, name in found["take4.csv"]] == [s.label for s in truth["take4.csv"]]
    assert "without examples" in printed
    assert "mark next" in printed


def test_examples_of_other_recordings_are_refused(takes, tmp_path):
    examples = write_labels(tmp_path / "examples.csv", {"other.csv": takes[1]["take0.csv"]})

    with pytest.raises(InputError, match="none of the recordings that it marks"):
        craftzoo.segment(takes[0], examples=examples)
