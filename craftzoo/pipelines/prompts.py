"""Clips that show a policy what to do, for `PolicyAgent` and `play_matrix`."""

from craftzoo.evaluation.clips import skill_clips

__all__ = ["skill_clips"]
