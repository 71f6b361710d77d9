"""A module for each command, found by its name.

Its docstring is the help text. `configure(parser)` adds its options, and `run(args)` returns the
exit status. A module that has `run_raw(argv)` instead parses its own arguments. All of them are
imported for `craftzoo --help`, so they import heavy libraries inside `run`.
"""
