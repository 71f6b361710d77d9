"""The stages behind `craftzoo.segment`.

A recording is opened as a `job`. Its frames arrive by `decoding`, become `features` that are kept
on disk, and the `predictor` answers the detector from those. `cutting` drives all that, and leaves
`results`, of which come the `summary`, the report's `preview` and the `clips`.
"""
