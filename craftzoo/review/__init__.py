"""`craftzoo review`: a local page for watching, correcting and naming a run's segments.

`run` holds the run's state, `edits` and `jobs` change it, `media` and `exports` read it, and
`server` offers all that to the JavaScript modules in `page/`.
"""
