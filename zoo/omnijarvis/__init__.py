"""OmniJARVIS (Wang et al. 2024): a language model that acts by writing behaviour tokens."""

from craftzoo.zoo.omnijarvis.layout import Turn
from craftzoo.zoo.omnijarvis.model import Context, OmniJARVIS

__all__ = ["Context", "OmniJARVIS", "Turn"]
