from craftzoo.segmentation.clock import Clock
from craftzoo.segmentation.timings import read_sheet


def read_timings(path, fps=None):
    """A CSV file of timings in frames, for recordings that all have the even rate `fps`."""
    timings = read_sheet(path)
    return {file: timings.in_frames(file, Clock(fps) if fps else None) for file in timings.table}
