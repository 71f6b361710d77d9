"""Starting one policy from the weights of another."""

from craftzoo.errors import InputError
from craftzoo.zoo.policy import Policy

__all__ = ["start_from"]


def start_from(policy: Policy, source: Policy) -> str:
    """Copy what `source` has to offer into `policy`, and say what that was.

    Within a family it is every weight, but for the heads if the action spaces differ. From another
    family it is the frame encoder.

    Raises:
        InputError: One of those weights is missing from `source`, or has another shape.
    """
    ours, theirs = policy.state_dict(), source.state_dict()
    if policy.family != source.family:
        taken, keys = "the encoder", [key for key in ours if key.startswith("encoder.")]
    elif policy.action_space != source.action_space:
        taken, keys = "all but the heads", [key for key in ours if not key.startswith("heads.")]
    else:
        taken, keys = "all weights", list(ours | theirs)
    for key in keys:
        shapes = [tuple(state[key].shape) if key in state else "absent" for state in (theirs, ours)]
        if shapes[0] != shapes[1]:
            raise InputError(
                f"cannot take {taken} from this {type(source).__name__}: {key} is {shapes[0]} "
                f"there and {shapes[1]} here. Give the model the same sizes."
            )
    policy.load_state_dict(ours | {key: theirs[key] for key in keys})
    return taken
