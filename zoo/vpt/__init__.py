"""VPT (Baker et al. 2022): the policy with no goal, and the predictor of skill boundaries."""

from craftzoo.zoo.vpt.model import VPT

__all__ = ["VPT"]
