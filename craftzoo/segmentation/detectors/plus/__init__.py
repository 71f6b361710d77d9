"""`sbd-plus`: penalised change-point detection, with a scale and a metric learnt from the corpus.

`descriptors` turns a recording's signals into a vector for each frame, and `cues` marks the frames
where a skill may end. `partition` finds the cuts of least cost, `model` learns what that cost is,
and `detector` joins them.
"""
