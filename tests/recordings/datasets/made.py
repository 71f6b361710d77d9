"""Small datasets, each written by its format's own library. Every value tells its step."""

import json
import shutil
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from craftzoo import InputError
from craftzoo.corpus.inputs import find_sources
from craftzoo.recordings.video.writing import write_video
from tests.recordings.datasets.write_lerobot import number_in, picture

LEROBOT = Path(__file__).parent / "lerobot"
LENGTHS = (6, 9, 5)


def rows_of(lengths=LENGTHS):
    return [np.arange(*ends) for ends in pairwise([0, *accumulate(lengths)])]


def pictures(rows, camera=0):
    return np.stack([picture(row % 256, camera) for row in rows])


def pairs(rows):
    return np.stack([rows, -rows], axis=1).astype(np.float32)


def shown(episode):
    return [number_in(frame) for frame in episode.frames]


def opened(path, camera=None):
    return [source.open() for source in find_sources(path, camera=camera)]


def failures(path, camera=None):
    """The message of each recording that cannot be read, and None for the others."""
    found = []
    for source in find_sources(path, camera=camera):
        try:
            episode = source.open()
            found.append(None if not episode.has_frames or shown(episode) else "no frames")
        except InputError as error:
            found.append(str(error))
    return found


def lerobot(folder, kind="v3.0-video"):
    return Path(shutil.copytree(LEROBOT / kind, folder))


def minari(folder, data_format="hdf5", jpeg=True):
    from gymnasium import spaces
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    observed = spaces.Dict(
        pixels=spaces.Box(0, 255, (64, 64, 3), np.uint8),
        position=spaces.Box(-99, 99, (2,)),
        mission=spaces.Text(40, charset="abcdefghijklmnopqrstuvwxyz "),
    )
    folder.mkdir(parents=True)
    storage = MinariStorage.new(
        folder / "data",
        observed,
        spaces.Discrete(30, start=-1),
        data_format=data_format,
        jpeg_encoding=jpeg,
    )
    for rows in rows_of():
        seen, ends = np.append(rows, 99), [False] * len(rows)
        missions = ["go"] * 2 + ["come back"] * (len(seen) - 2)
        observations = {"pixels": pictures(seen), "position": pairs(seen), "mission": missions}
        buffer = EpisodeBuffer(None, None, None, observations, rows - 1, rows / 10, ends, ends)
        storage.update_episodes([buffer])
    return folder


def robomimic(path, lengths=LENGTHS):
    """As robomimic's `dataset_states_to_obs.py --compress` writes it, with RoboCasa's `ep_meta`."""
    import h5py

    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        data.attrs["env_args"] = json.dumps(
            {"env_name": "Lift", "env_kwargs": {"control_freq": 25}}
        )
        for number, rows in enumerate(rows_of(lengths)):
            demo = data.create_group(f"demo_{number}")
            demo.attrs["num_samples"] = len(rows)
            demo.attrs["ep_meta"] = json.dumps({"lang": "lift the cube"})
            demo["actions"], demo["states"] = pairs(rows).astype(np.float64), pairs(rows + 7)
            demo["rewards"], demo["dones"] = rows / 10, np.zeros_like(rows)
            observations = {
                "agentview_image": pictures(rows),
                "robot0_eye_in_hand_image": pictures(rows, camera=1),
                "agentview_depth": np.zeros((len(rows), 64, 64, 1), np.float32),
                "robot0_eef_pos": pairs(rows) + 0.5,
                "object": rows[:, None] * 2.0,
            }
            for key, array in observations.items():
                demo.create_dataset(f"obs/{key}", data=array, compression="gzip")
                demo.create_dataset(f"next_obs/{key}", data=array[::-1], compression="gzip")
        file["mask/train"] = np.array(["demo_0"], "S")
    return path


def replay_buffer(path, zarr_format=2, lengths=LENGTHS, chunk=4, **arrays):
    """By default it has the arrays of Diffusion Policy's Push-T, whose pixels are floats."""
    import zarr

    rows = np.arange(sum(lengths))
    usual = {
        "action": pairs(rows),
        "state": pairs(rows) + 0.5,
        "keypoint": np.zeros((len(rows), 9, 2), np.float32),
        "img": None if "img" in arrays else pictures(rows).astype(np.float32),
    }
    store = zarr.storage.ZipStore(path, mode="w") if path.suffix == ".zip" else path
    root = zarr.open_group(store, mode="w", zarr_format=zarr_format)
    root.create_group("meta").create_array("episode_ends", data=np.cumsum(lengths))
    data = root.create_group("data")
    for name, array in (usual | arrays).items():
        if array is not None:
            data.create_array(name, data=array, chunks=(chunk, *array.shape[1:]))
    root.store.close()
    return path


def video_bytes(folder, rows, camera=0):
    write_video(path := folder / ".video.mp4", pictures(rows, camera), 10)
    content = path.read_bytes()
    path.unlink()
    return content


def shard(path, samples):
    from webdataset import TarWriter

    with path.open("wb") as file, TarWriter(file) as tar:
        for sample in samples:
            tar.write(sample)
    return path


def samples(folder):
    return [
        {
            "__key__": f"run{number}",
            "mp4": video_bytes(folder, rows),
            "actions.npy": pairs(rows),
            "state.npy": pairs(rows) + 0.5,
            "rewards.npy": rows / 10,
            "txt": "Open the drawer.\n",
        }
        for number, rows in enumerate(rows_of())
    ]


EXAMPLES = {
    "lerobot": lambda folder: sorted(LEROBOT.iterdir()),
    "minari": lambda folder: [minari(folder / "set")],
    "robomimic": lambda folder: [robomimic(folder / "lift.hdf5")],
    "zarr": lambda folder: [replay_buffer(folder / name) for name in ("a.zarr", "b.zarr.zip")],
    "webdataset": lambda folder: [shard(folder / "0.tar", samples(folder))],
}
"""For each reader, a function that makes datasets in a folder and returns their paths."""
