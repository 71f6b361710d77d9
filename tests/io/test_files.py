import errno
import os
import resource

import pytest
import torch

from craftzoo.cli.main import main
from craftzoo.errors import folded
from craftzoo.io.files import fingerprint, owning, remove_partial_files, replacing


def test_only_abandoned_partial_files_are_swept(tmp_path):
    (tmp_path / f".{'d' * 32}.partial").touch()

    with replacing(tmp_path / "kept") as temporary:
        temporary.write_text("whole")
        remove_partial_files(tmp_path)

    assert (tmp_path / "kept").read_text() == "whole"
    assert not list(tmp_path.glob(".*.partial"))


@pytest.mark.parametrize("name", [".notes.partial", ".partial", f".{'d' * 33}.partial", ".lock"])
def test_a_hidden_file_of_the_user_survives_a_run(tmp_path, name):
    (tmp_path / name).write_text("mine")

    with owning(tmp_path):
        pass

    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("room", [0, 100, 20_000, 40_500])
def test_a_checkpoint_that_finds_no_room_is_a_full_disk(tmp_path, room):
    def save():
        with replacing(tmp_path / "a.ckpt") as temporary, temporary.open("wb") as file:
            torch.save(torch.zeros(10_000), file)

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        with pytest.raises(OSError, match=rf"{errno.EFBIG}.*a\.ckpt"):
            save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert not list(tmp_path.iterdir())


def test_namesakes_of_one_size_and_time_have_their_own_fingerprints(tmp_path):
    paths = [tmp_path / folder / "video.avi" for folder in "ab"]
    for path in paths:
        path.parent.mkdir()
        path.write_text(f"header {path.parent.name}")
        os.utime(path, (0, 0))

    assert fingerprint(paths[0]) != fingerprint(paths[1])


def test_routine_warnings_fold_and_come_last():
    routine = [
        f"{name}.mp4: {count} frames." for name, count in zip("abc", (9, 10, 11), strict=True)
    ]

    assert folded([*routine, "z.jsonl: damaged."]) == [
        "z.jsonl: damaged.",
        "a.mp4: 9 frames. (2 more like it.)",
    ]


def test_a_home_folder_of_nobody_is_one_message(tmp_path, capsys):
    assert main(["pack", "~no-such-user/play", "--out", str(tmp_path)]) == 2

    assert "Write ~/NAME" in capsys.readouterr().err
