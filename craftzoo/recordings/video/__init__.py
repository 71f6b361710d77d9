"""Video files: which pictures they show and when, decoding them, and writing them."""

from craftzoo.recordings.video.frames import SUFFIXES, VERSION, VideoFrames, read_video

__all__ = ["SUFFIXES", "VERSION", "VideoFrames", "read_video"]
