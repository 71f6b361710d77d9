"""Real DDP over gloo, in a plain Trainer. One launch serves every test here."""

import json
import subprocess
import sys

import pytest

from tests.datamodules.corpus import all_steps
from tests.datamodules.probe import Probe, datamodule, trainer
from tests.paths import ROOT

pytestmark = [
    pytest.mark.parametrize("kind", ["windows", "segments"]),
    pytest.mark.parametrize("corpus", ["uneven", "single"]),
    pytest.mark.filterwarnings("ignore:.*(LeafSpec|no recording is held out)"),
]


@pytest.fixture(scope="module")
def launch(corpora):
    command = [sys.executable, "-m", "tests.datamodules.probe", str(corpora)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return [json.loads((corpora / f"rank-{rank}.json").read_text()) for rank in range(2)]


@pytest.fixture
def ranks(launch, kind, corpus):
    return [rank[f"{kind}-{corpus}"] for rank in launch]


def flat(batches):
    return [tuple(step) for batch in batches for step in batch]


def test_ranks_take_equally_many_batches_and_share_out_each_epoch(ranks, corpora, kind, corpus):
    one, other = (rank["trained"] for rank in ranks)
    epoch = len(one) // 2

    assert len(one) == len(other)
    assert flat(one)
    assert flat(other)
    for part in (slice(epoch), slice(epoch, None)):
        seen = flat(one[part]) + flat(other[part])
        assert sorted(seen) == all_steps(datamodule(corpora, kind, corpus), "train")


def test_every_rank_resumes_at_its_own_next_batch(ranks):
    for rank in ranks:
        assert rank["resumed"] == rank["trained"][1:]


def test_each_step_is_scored_once_and_as_in_one_process(ranks, corpora, kind, corpus):
    alone, data = Probe(), datamodule(corpora, kind, corpus, batch_size=3)
    trainer().test(alone, data, verbose=False)

    scored = sorted(ranks[0]["scored"] + ranks[1]["scored"])
    assert scored == sorted(alone.scored)
    split = "test" if corpus == "uneven" else "predict"
    assert [(recording, step) for recording, step, _ in scored] == all_steps(data, split)


def test_predicting_covers_every_recording_once(ranks, corpora, kind, corpus):
    seen = flat(ranks[0]["predicted"]) + flat(ranks[1]["predicted"])

    assert sorted(seen) == all_steps(datamodule(corpora, kind, corpus), "predict")
