"""STEVE-1's prior as published: a flat state dict, whose shapes give every setting."""

from craftzoo.checkpoints.published import Published
from craftzoo.checkpoints.tensors import assemble
from craftzoo.io.documents import expecting
from craftzoo.zoo.mineclip import Prior


def build(found: Published) -> Prior:
    with expecting(found.source, "the weights of STEVE-1's prior", "Download them again."):
        width, hidden = found.state["decoder.6.weight"].shape
        latent_width = len(found.state["encoder.6.weight"]) // 2
    return assemble(
        Prior,
        {"width": width, "hidden": hidden, "latent_width": latent_width},
        found.state,
        found.source,
        lambda key: key.replace("posterior.", "encoder."),
    )
