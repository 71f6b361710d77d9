"""The contract of a `Policy`."""

from tempfile import TemporaryDirectory

import torch
from torch import Tensor

from craftzoo.checkpoints.exported import export
from craftzoo.checkpoints.loading import load
from craftzoo.errors import InputError
from craftzoo.recordings.observations import Observations, ObservationSpace, each
from craftzoo.zoo.crafting import InstructedPolicy
from craftzoo.zoo.crafting.history import earlier
from craftzoo.zoo.layers.heads import mixture_of
from craftzoo.zoo.layers.modes import eval_mode
from craftzoo.zoo.policy import Memory, Policy, Prediction

_ROWS, _STEPS, _RESET = 2, 7, 3
_ALL = slice(None)
_TOLERANCE = 1e-3  # in probability


@torch.no_grad()
def check_policy(policy: Policy, *, goal: Tensor | None = None) -> None:
    """Check a float32 policy on random observations. Its weights need not be trained.

    The outputs must have the right shapes. Single steps must give what the whole sequence does,
    rows must be independent, `first` must reset the memory, and an export must load back the same.

    Args:
        policy: The policy, which is left as it was.
        goal: One goal, `(1, G)`, if it takes one. By default, `encode_goal` of a random video.

    Raises:
        AssertionError: The policy breaks the contract. The message says how.
    """
    if not hasattr(policy, "encoder"):
        raise AssertionError("The policy's constructor must set `encoder` to a FrameEncoder.")
    frames = _random_observations(policy.observations, policy.device)
    never = torch.zeros(_ROWS, _STEPS, dtype=torch.bool, device=policy.device)

    def run(
        model: Policy, rows: slice, steps: slice, first: Tensor, memory: Memory | None = None
    ) -> Prediction:
        resets = first[rows, steps]
        goals = None if goal is None else goal.expand(len(resets), -1)
        more = []
        if isinstance(model, InstructedPolicy):
            more = [earlier(dict.fromkeys(model.action_space.heads, resets * 0), resets)]
        prediction: Prediction = model(
            each(lambda x: x[rows, steps], frames), resets, memory, goals, *more
        )
        return prediction

    def expect(found: Prediction, wanted: Prediction, rows: slice, steps: slice, how: str) -> None:
        for head, scores in found.log_probs.items():
            error = (scores.exp() - wanted.log_probs[head][rows, steps].exp()).abs().sum(-1).max()
            if not error <= _TOLERANCE:
                raise AssertionError(f"{how} The head {head!r} differs by {error:.2g}.")
        ours, theirs = mixture_of(found.log_probs), mixture_of(wanted.log_probs)
        if ours and theirs:
            error = ((ours.centres - theirs[rows, steps].centres) / ours.units).abs().max()
            if not error <= _TOLERANCE:
                raise AssertionError(f"{how} The continuous heads differ by {error:.2g}.")

    with eval_mode(policy):
        if goal is None and policy.takes_goal:
            clip = _random_observations(policy.goal_observations, policy.device)
            goal = policy.encode_goal(video=each(lambda x: x[:1], clip))
        whole = run(policy, _ALL, _ALL, never)
        _check_shapes(policy, frames, whole)
        again = run(policy, _ALL, _ALL, never)
        expect(again, whole, _ALL, _ALL, "In eval mode, one input must always give one output.")

        memory, row = None, slice(1, 2)
        for step in (slice(t, t + 1) for t in range(_STEPS)):
            # Agents and detectors drop the rows whose episodes have ended.
            kept = memory and memory.select(torch.tensor([1], device=policy.device))
            alone = run(policy, row, step, never, kept)
            single = run(policy, _ALL, step, never, memory)
            expect(single, whole, _ALL, step, "Single steps must equal the whole sequence.")
            expect(alone, whole, row, step, "A row must not depend on the other rows.")
            memory = single.memory

        first, rest = never.clone(), slice(_RESET, None)
        first[0, _RESET] = True
        reset, fresh = run(policy, _ALL, _ALL, first), run(policy, slice(1), rest, never)
        expect(fresh, reset, slice(1), rest, "`first` must reset the memory.")
        expect(run(policy, row, _ALL, never), reset, row, _ALL, "`first` must reset only its row.")

    with TemporaryDirectory() as folder:
        try:
            loaded = load(export(policy, folder), model_class=type(policy)).to(policy.device)
        except InputError as error:
            raise AssertionError(f"An export of the policy must load again: {error}") from error
    how = "A loaded export must give the same output. Keep all state in parameters or buffers."
    expect(run(loaded, _ALL, _ALL, never), whole, _ALL, _ALL, how)


def _random_observations(space: ObservationSpace, device: torch.device) -> Observations:
    random, shape = torch.Generator().manual_seed(0), (_ROWS, _STEPS)
    size = (*shape, *(space.size or (1, 1)), 3)
    frames = torch.randint(256, size, generator=random, dtype=torch.uint8)
    state = torch.randn(*shape, len(space.columns), generator=random)
    return space.join(frames.to(device), state.to(device))


def _check_shapes(policy: Policy, frames: Observations, prediction: Prediction) -> None:
    features = tuple(policy.encoder(frames).shape[2:])
    if features != tuple(policy.encoder.shape):
        raise AssertionError(f"The encoder gives {features}, which is not its `shape`.")
    wanted = {head: (_ROWS, _STEPS, size) for head, size in policy.action_space.heads.items()}
    found = {head: tuple(scores.shape) for head, scores in prediction.log_probs.items()}
    if found != wanted:
        raise AssertionError(f"`log_probs` must have the shapes {wanted}, and has {found}.")
    for head, scores in prediction.log_probs.items():
        if not (scores.logsumexp(dim=-1).abs() <= _TOLERANCE).all():
            raise AssertionError(f"The head {head!r} must give normalised log-probabilities.")
    if policy.action_space.numbers and not mixture_of(prediction.log_probs):
        raise AssertionError("For continuous heads, `log_probs` must be what the heads returned.")
    if prediction.latent.shape[:2] != (_ROWS, _STEPS):
        raise AssertionError(f"`latent` must be (B, T, D), not {tuple(prediction.latent.shape)}.")
