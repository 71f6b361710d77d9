import multiprocessing
import tempfile
from multiprocessing import resource_sharer

import pytest
import torch

from craftzoo.datamodules import workers
from craftzoo.datamodules.workers import load_in_workers
from craftzoo.errors import InputError, is_dead_process

ITEMS = [{"number": torch.tensor(number)} for number in range(3)]


def numbers(items, count=1):
    return [int(item["number"]) for item in load_in_workers(items, count, timeout=60 * bool(count))]


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize("count", [0, 2])
def test_items_come_in_order_and_leave_the_random_state_alone(count):
    state = torch.get_rng_state()

    assert numbers(ITEMS, count) == [0, 1, 2]
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("count", [0, 1])
def test_bad_input_is_raised_with_its_own_message(count):
    with pytest.raises(InputError, match=r"^a\.mp4: damaged\.$"):
        numbers([*ITEMS, InputError("a.mp4: damaged.")], count)


@pytest.mark.parametrize("inherited", [False, True])
def test_a_temporary_folder_too_long_for_a_socket_works(tmp_path, monkeypatch, inherited):
    (folder := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    settings = multiprocessing.current_process()._config
    monkeypatch.setitem(settings, "tempdir", str(folder) if inherited else None)

    assert numbers(ITEMS) == [0, 1, 2]


@pytest.mark.parametrize(
    ("error", "advice"),
    [(RuntimeError("no space"), "enlarge /dev/shm"), (OSError("too many files"), "ulimit -n")],
)
def test_an_item_that_cannot_be_sent_is_an_error_and_not_a_hang(monkeypatch, error, advice):
    monkeypatch.setattr(torch.UntypedStorage, "_share_fd_cpu_", raising(error))

    with pytest.raises(InputError, match=advice):
        numbers(ITEMS)


def test_a_worker_that_hangs_up_while_sending_counts_as_dead(monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_TO_EXIT", 0)
    monkeypatch.setattr(resource_sharer.DupFd, "detach", raising(EOFError()))

    with pytest.raises(RuntimeError) as caught:
        numbers(ITEMS)

    assert is_dead_process(caught.value)
