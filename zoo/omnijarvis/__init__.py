"""OmniJARVIS (Wang et al. 2024): a language model that acts by writing behaviour tokens."""

from craftzoo.zoo.omnijarvis.model import OmniJARVIS

__all__ = ["OmniJARVIS"]
