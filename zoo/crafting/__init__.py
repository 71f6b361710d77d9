"""Policies that follow a list of drags at the crafting table (docs/craftfactory.md)."""

from craftzoo.zoo.crafting.instructed import InstructedPolicy
from craftzoo.zoo.crafting.pointer import Pointer

__all__ = ["InstructedPolicy", "Pointer"]
