"""Stored labels and libraries hold `weights_key`, which hashes a model's repr, keys and tensors.

If this fails, an `nn.Module` or one of its attributes was renamed. Undo that. Keep these values.
"""

import pytest

import craftzoo
from craftzoo.checkpoints import registry
from craftzoo.inference.devices import weights_key
from tests.paths import STORED

KEYS = {
    "crafter-groot": "230ce64e817cdcc58a82babfbd023b27",
    "crafter-steve1": "eaec118089516366a6103c5757af5530",
    "crafter-steve1-long": "ba5ce7c9e390e664d431df58cfb6cd68",
    "crafter-tokens": "d9fe5cb0e777bffd4e54975681c8b073",
    "crafter-vpt": "04732e17bb4c7ef56a6170dbbe91b60b",
    "crafting-task1": "3b51515d47e155677c3112105c795ee3",
    "crafting-task2": "3b51515d47e155677c3112105c795ee3",
    "crafting-task3": "d4b0539395950876e229d4de6512bd25",
    "crafting-task4": "d4b0539395950876e229d4de6512bd25",
    "crafting-task5": "d4b0539395950876e229d4de6512bd25",
    "checkpoints/groot-1.ckpt": "b3f36520e3353c7bcaf4ec5d55356bfd",
    "checkpoints/vpt-1.ckpt": "4e2d0c401ee2427024006cf34b28f933",
    "export-1": "4e2d0c401ee2427024006cf34b28f933",
    "format_2/export": "e1a6d4a5cd03c9c7c090ce35db75d3e5",
    "format_2/vpt.ckpt": "e1a6d4a5cd03c9c7c090ce35db75d3e5",
    "mineclip/mineclip-1.ckpt": "2f598b7e32c403eca9ab3b823fb937f5",
}
BUNDLED = {entry.name for entry in registry.entries().values() if not entry.files}


@pytest.mark.parametrize("name", sorted(KEYS.keys() | BUNDLED))
def test_a_released_checkpoint_keeps_its_key(name):
    assert weights_key(craftzoo.load(name if name in BUNDLED else STORED / name)) == KEYS[name]
