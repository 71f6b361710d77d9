"""Policies that follow a list of drags at the crafting table."""

from craftzoo.zoo.crafting.conditioned import (
    ConditionedVPT,
    Equivariant,
    EquivariantMap,
    MetaLearning,
    ObjectHeads,
    SelfAttention,
)
from craftzoo.zoo.crafting.instructed import InstructedPolicy
from craftzoo.zoo.crafting.pointer import Pointer

__all__ = [
    "ConditionedVPT",
    "Equivariant",
    "EquivariantMap",
    "InstructedPolicy",
    "MetaLearning",
    "ObjectHeads",
    "Pointer",
    "SelfAttention",
]
