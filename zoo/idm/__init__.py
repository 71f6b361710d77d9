"""VPT's inverse dynamics model (Baker et al. 2022), which infers actions from frames."""

from craftzoo.zoo.idm.model import IDM

__all__ = ["IDM"]
