"""Small contractor recordings, made for tests."""

import json

import numpy as np

from craftzoo.recordings.video.writing import write_video


def line(keys=(), buttons=(), new=(), dx=0.0, dy=0.0, x=0.0, y=0.0, gui=False, slot=0, stats=None):
    return {
        "mouse": {"x": x, "y": y, "dx": dx, "dy": dy, "buttons": buttons, "newButtons": new},
        "keyboard": {"keys": [f"key.keyboard.{key}" for key in keys], "chars": ""},
        "isGuiOpen": gui,
        "hotbar": slot,
        "stats": stats or {},
    }


def counter(event):
    kind, item = event.split(":", 1)
    return f"minecraft.{kind}:minecraft.{item}"


def write_log(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(entry) + "\n" for entry in lines))
    return path


def play(length, seed=0, events=None):
    """Lines of play that changes habit now and then, with some idle steps and a menu."""
    random = np.random.default_rng(seed)
    stats = {"minecraft.custom:minecraft.jump": 1}
    for step in range(length):
        if step % 9 == 0:
            keys = random.choice(["w", "a", "space", "left.shift"], 2).tolist()
        if event := (events or {}).get(step):
            stats = stats | {counter(event): stats.get(counter(event), 0) + 1}
        if step % 17 == 5:
            yield line(stats=stats)
        else:
            dx, gui = float(random.integers(-40, 40)), step % 50 > 40
            yield line(keys, dx=dx, x=3.0 * (step % 100), y=200.0, gui=gui, stats=stats)


def numbered_frames(length, seed=0, size=(48, 64)):
    """Frames whose top strip spells their number in binary, so that it survives compression."""
    random = np.random.default_rng(seed)
    for step in range(length):
        blocks = random.integers(0, 256, (size[0] // 8, size[1] // 8, 3), dtype=np.uint8)
        frame = blocks.repeat(8, axis=0).repeat(8, axis=1)
        bits = (step >> np.arange(16)) & 1
        frame[:8] = 255 * bits.repeat(size[1] // 16)[None, :, None]
        yield frame


def number_of(frame):
    bits = frame[:6].reshape(6, 16, -1).mean(axis=(0, 2)) > 127
    return int((bits << np.arange(16)).sum())


def write_recording(video, length=120, seed=0, events=None, lines=None):
    """Write `video` and its log, which has `lines` lines if that is given."""
    write_video(video, numbered_frames(length, seed), 20)
    write_log(video.with_suffix(".jsonl"), play(lines or length, seed, events))
    return video
