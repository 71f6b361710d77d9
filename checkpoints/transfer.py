"""Starting one policy from the weights of another."""

from torch import Tensor

from craftzoo.errors import InputError
from craftzoo.zoo.crafting.conditioned import ConditionedVPT
from craftzoo.zoo.groot import GROOT
from craftzoo.zoo.mineclip import MineCLIP
from craftzoo.zoo.model import Model
from craftzoo.zoo.omnijarvis import OmniJARVIS
from craftzoo.zoo.steve1 import STEVE1

__all__ = ["start_from"]

_GOAL_LAYERS = ("goal.", "film.films.", "film.shift.")


def start_from(policy: Model, source: Model) -> str:
    """Copy weights from `source` into `policy`, and return a description of what was copied.

    - Within a family: all weights, except the heads if the action spaces differ.
    - From another family: the frame encoder. FSQ-GROOT also takes VPT's readout, if that fits.
    - From VPT into STEVE-1 or a CraftFactory baseline: every layer that they share.
    - From FSQ-GROOT into OmniJARVIS: the whole model, as its behaviour tokenizer.

    The recordings that `source` was trained on are never used for validation or testing afterwards.

    Raises:
        InputError: One of those weights is missing from `source`, or has another shape.
    """
    policy.fit_split = source.fit_split
    if isinstance(policy, OmniJARVIS):
        policy.attach(source)
        return "all weights" if isinstance(source, OmniJARVIS) else "the behaviour tokenizer"
    own: tuple[str, ...]
    ours, theirs = policy.state_dict(), source.state_dict()
    other_game = getattr(policy, "action_space", None) != getattr(source, "action_space", None)
    if isinstance(policy, STEVE1 | ConditionedVPT) and source.family == "vpt":
        if isinstance(policy, STEVE1) and policy.film is not None:  # The same convolutions.
            theirs = {key.replace("encoder.readout.", "film."): theirs[key] for key in theirs}
        own = _GOAL_LAYERS if isinstance(policy, STEVE1) else policy.INSTRUCTION_LAYERS
        own += ("heads.",) if other_game or policy.hparams.get("mouse_only") else ()
        keys = [key for key in ours if not key.startswith(own)]
        taken = f"all shared weights ({len(theirs.keys() & keys)} of its {len(theirs)} tensors)"
    elif not _same_family(policy, source):
        taken, keys = "the encoder", [key for key in ours if key.startswith("encoder.")]
        if isinstance(policy, GROOT) and policy.levels and (readout := _as_fuser(theirs, ours)):
            taken, keys, theirs = "the encoder and its readout", [*keys, *readout], theirs | readout
    elif other_game:
        taken, keys = "all but the heads", [key for key in ours if not key.startswith("heads.")]
    else:
        taken, keys = "all weights", list(ours | theirs)
    keys = [key for key in keys if key.partition(".")[0] not in policy.attached_families]
    if any(key.startswith("encoder.statistics.") for key in keys):
        _check_same_state(policy, source)
    if not keys:
        raise InputError(f"a {type(policy).__name__} has nothing to take from this model.")
    for key in keys:
        shapes = [tuple(state[key].shape) if key in state else "absent" for state in (theirs, ours)]
        if shapes[0] != shapes[1]:
            raise InputError(
                f"cannot take {taken} from this {type(source).__name__}: {key} is {shapes[0]} "
                f"there and {shapes[1]} here. Give the model the same sizes."
            )
    policy.load_state_dict(ours | {key: theirs[key] for key in keys})
    if isinstance(policy, STEVE1) and isinstance(source, STEVE1):
        policy.attach(mineclip=source.mineclip, prior=source.prior)
    if isinstance(policy, MineCLIP) and isinstance(source, MineCLIP):
        policy.hparams["trained_on"] = source.hparams["trained_on"]
    return taken


def _check_same_state(policy: Model, source: Model) -> None:
    ours, theirs = (getattr(getattr(m, "encoder", None), "columns", ()) for m in (policy, source))
    if ours != theirs:
        raise InputError(
            f"its encoder takes the state {list(theirs)}, and this one {list(ours)}. Give the "
            "model the same columns."
        )


def _same_family(one: Model, other: Model) -> bool:
    """Users' own classes share the default family, so there one must derive from the other."""
    related = isinstance(one, type(other)) or isinstance(other, type(one))
    return one.family == other.family and (related or one.family != Model.family)


def _as_fuser(theirs: dict[str, Tensor], ours: dict[str, Tensor]) -> dict[str, Tensor]:
    """A patch encoder's readout under the names of a `film` fuser. Empty unless all of it fits."""
    start = "encoder.readout."
    found = {f"fuser.{key[len(start) :]}": theirs[key] for key in theirs if key.startswith(start)}
    fits = all(key in ours and ours[key].shape == found[key].shape for key in found)
    return found if fits else {}
