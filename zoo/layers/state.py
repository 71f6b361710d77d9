"""An encoder for the state, with or without frames."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from craftzoo.actions.space import AUTO
from craftzoo.errors import InputError
from craftzoo.recordings.episode import Episode
from craftzoo.recordings.frames import NO_SIZE
from craftzoo.recordings.observations import Observations, ObservationSpace
from craftzoo.suggestions import check_keys
from craftzoo.zoo.layers.encoder import FrameEncoder
from craftzoo.zoo.layers.settings import check_at_least
from craftzoo.zoo.layers.statistics import Statistics


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.first, self.second = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.second(functional.gelu(self.first(self.norm(x))))
        return x + change


class StateEncoder(FrameEncoder):
    """Standardises the state, passes it through a residual MLP, and joins it to a frame's features.

    The output's channels are the standardised state, the MLP's output, and the frame's features.
    If those are a grid, the state is repeated in every cell.

    Args:
        frames: The encoder of the frames, if the model takes any.
        columns: The names of the state's columns. In a config, `auto` takes those of the shards.
        angles: Those of them that are angles in radians. The MLP also gets their sine and cosine.
        width: The MLP's width.
        blocks: The number of its residual blocks.
        noise: The standard deviation of the noise that training adds to the standardised state.
    """

    def __init__(
        self,
        frames: FrameEncoder | None,
        *,
        columns: Sequence[str] = AUTO,
        angles: Sequence[str] = (),
        width: int = 128,
        blocks: int = 2,
        noise: float = 0.0,
    ) -> None:
        super().__init__()
        if isinstance(columns, str) or not columns or isinstance(angles, str):
            raise InputError(
                f"The state's `columns` and `angles` must be lists of names. For columns, {AUTO!r} "
                "needs shards to take them from: set `data.root`."
            )
        check_at_least(1, width=width)
        check_at_least(0, blocks=blocks, noise=noise)
        check_keys(angles, columns, "In `angles`", noun="column")
        self.frames, self.columns, self.noise = frames, tuple(map(str, columns)), noise
        self._angles = [list(columns).index(name) for name in angles]
        channels, *grid = frames.shape if frames else (0,)
        self.size = frames.size if frames else NO_SIZE
        self.shape = (len(columns) + width + channels, *grid)
        self.statistics = Statistics(len(columns))
        inputs = nn.Linear(len(columns) + 2 * len(angles), width)
        self.mlp = nn.Sequential(inputs, *(_Residual(width) for _ in range(blocks)))

    @property
    def frame_encoder(self) -> FrameEncoder | None:
        return self.frames

    @property
    def observations(self) -> ObservationSpace:
        return ObservationSpace(self.size if self.frames else None, self.columns)

    def fit_statistics(self, episodes: Iterable[Episode]) -> None:
        states = map(self.observations.state, episodes)
        self.statistics.fit((state[:, :0], state) for state in states)

    def standardised(self, state: Tensor) -> Tensor:
        return (state.to(self.statistics.mean) - self.statistics.mean) / self.statistics.deviation

    def forward(self, frames: Observations) -> Tensor:
        """Encode `frames` `(..., H, W, 3)` and `state` `(..., N)`, given as a dict."""
        return self.join(self.frames(frames["frames"]) if self.frames else None, frames["state"])

    def join(self, features: Tensor | None, state: Tensor | None) -> Tensor:
        assert state is not None
        x = self.standardised(state)
        if self.training and self.noise:
            x = x + self.noise * torch.randn_like(x)
        angles = (x * self.statistics.deviation + self.statistics.mean)[..., self._angles]
        own = torch.cat([x, self.mlp(torch.cat([x, angles.sin(), angles.cos()], dim=-1))], dim=-1)
        if features is None:
            return own
        if len(self.shape) == 3:
            own = own[..., None, None].expand(*own.shape, *self.shape[1:])
        return torch.cat([own, features], dim=-len(self.shape))

    def prepare(self, frames: Observations) -> Observations:
        """Check a dict of `state` `(B, T, N)` and any `frames`, and resize those."""
        wanted = ["frames", "state"] if self.frames else ["state"]
        if not isinstance(frames, Mapping) or any(frames.get(key) is None for key in wanted):
            raise InputError(
                f"This model takes {' and '.join(wanted)}. Give it a dict with these keys, or a "
                f"recording that has the state {', '.join(self.columns)}."
            )
        state = torch.as_tensor(frames["state"], dtype=torch.float32)
        if state.ndim != 3 or state.shape[2] != len(self.columns) or not state.numel():
            raise InputError(
                f"The state must have the shape (B, T, {len(self.columns)}), not {(*state.shape,)}."
            )
        return self.observations.join(self.frames and self.frames.prepare(frames["frames"]), state)
