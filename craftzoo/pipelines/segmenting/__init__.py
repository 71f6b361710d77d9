"""The stages behind `craftzoo.segment`.

A recording is opened as a `job`. Its frames arrive by `decoding`, become `features` that are kept
on disk, by the `predictor` or a `backbone`. `cutting` drives all that: `predictive` for a detector
that asks for losses as it goes, and `tuned` for one that gets all its signals from `reading`. It
leaves `results`, of which come the `summary`, the `sweep`, the report's `preview` and the `clips`.
"""
