"""`sbd-plus`: cuts from the skills that recur in a corpus (docs/methods.md).

A recording gives `clues` and `symbols`. The `models` of its skills are learnt from those, by the
sums in `chains`, and the `detector` turns their beliefs into cuts.
"""
