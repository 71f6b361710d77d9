"""The parts of `craftzoo.segment`.

A recording is opened as a `job`. Its frames arrive by `decoding`, and `encoding` turns them into
`features` on disk, with the `predictor` or a `backbone`. A `cutter` drives all that: the predictive
one for a detector that asks for losses as it goes, in `lanes`, and the tuned one for a detector
that gets all its signals from the `signal_reader`. It keeps `results`, of which come the `summary`,
the `sweep`, the `clips`, the report's `preview` and the `output`.
"""
