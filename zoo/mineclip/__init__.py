"""MineCLIP (Fan et al. 2022), and the prior that turns its text features into STEVE-1's goals."""

from craftzoo.zoo.mineclip.model import MineCLIP
from craftzoo.zoo.mineclip.prior import Prior

__all__ = ["MineCLIP", "Prior"]
