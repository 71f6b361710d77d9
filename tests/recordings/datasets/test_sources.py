import sys

import pytest

from tests.recordings.datasets.made import EXAMPLES, failures


@pytest.mark.parametrize(
    ("reader", "module", "extra"),
    [("minari", "minari", "minari"), ("robomimic", "h5py", "hdf5"), ("zarr", "zarr", "zarr")],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, reader, module, extra):
    paths = EXAMPLES[reader](tmp_path)
    monkeypatch.setitem(sys.modules, module, None)

    messages = failures(tmp_path)

    assert len(messages) == len(paths)
    assert all(f"pip install 'craftzoo[{extra}]'" in message for message in messages)
