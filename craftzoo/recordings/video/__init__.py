"""Video files: which pictures they show and when, decoding them, and writing them."""

from craftzoo.recordings.video.frames import SUFFIXES as SUFFIXES
from craftzoo.recordings.video.frames import VERSION as VERSION
from craftzoo.recordings.video.frames import VideoFrames as VideoFrames
from craftzoo.recordings.video.frames import read_video as read_video
