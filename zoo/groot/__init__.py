"""GROOT (Cai et al. 2023): a policy that does what a video clip shows."""

from craftzoo.zoo.groot.model import GROOT

__all__ = ["GROOT"]
