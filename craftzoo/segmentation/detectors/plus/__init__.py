"""`sbd-plus`: hidden Markov models of the skills that recur in a corpus.

Each recording becomes `symbols` (its actions and events) and `indicators` (signs of a boundary).
The `models` are fitted to these with the forward-backward algorithm in `chains`. The `ensemble`
averages their posteriors, and the `detector` cuts where a boundary is more likely than not.
"""
