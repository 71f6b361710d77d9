"""STEVE-1 (Lifshitz et al. 2023): VPT, tuned to reach goals given as text or as a clip."""

from craftzoo.zoo.steve1.model import STEVE1

__all__ = ["STEVE1"]
