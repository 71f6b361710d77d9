"""The parts of `craftzoo.segment`.

The `signal_reader` opens each recording as a `job`, with features and losses if the method reads
them. The `cutter` fits the detector and finds its gap on a `sample`, cuts every recording, and
caches the `results`. The `summary`, the `clips` and the tables in `output` are made from those.
"""
