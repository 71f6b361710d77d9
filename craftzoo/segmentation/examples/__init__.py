"""Learning what a user means by a boundary, and by each name, from a few marked recordings.

`features` describes frames and segments, a `forest` classifies them, and `learning` compares that
with `sbd-plus` alone by leaving out one example at a time. `stored` saves the result.
"""
