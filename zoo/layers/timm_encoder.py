"""Any `timm` backbone as a frame encoder."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from torch import Tensor, nn

from craftzoo.errors import InputError
from craftzoo.zoo.layers.encoder import FrameEncoder


class TimmEncoder(FrameEncoder):
    """The backbone's last feature map, `(C, rows, columns)`.

    Building it never downloads anything, so a checkpoint opens offline.

    Args:
        name: The model's name in `timm`.
        size: The frames' height and width. By default, those that the model was trained on.
        pretrained: Whether a fit that has no other weights starts from the published ones.
        options: Numbers that resize the architecture, such as `depth` or `img_size`.
    """

    def __init__(
        self,
        *,
        name: str = "vit_base_patch32_clip_224.openai",
        size: Sequence[int] | None = None,
        pretrained: bool = False,
        options: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__()
        self.name, self.options = name, dict(options or {})
        self.backbone = _create(name, self.options, pretrained=False)
        published = self.backbone.pretrained_cfg
        self.mean, self.std = published["mean"], published["std"]
        side = self.options.get("img_size")
        height, width = size or ((side, side) if side else published["input_size"][1:])
        stride = self.backbone.feature_info.reduction()[-1]
        if height % stride or width % stride:
            raise InputError(
                f"{name} shrinks frames {stride} times, which does not divide {height}x{width}. "
                "Set the encoder's size to a multiple."
            )
        self.size = (int(height), int(width))
        self.shape = (self.backbone.feature_info.channels()[-1], *(n // stride for n in self.size))
        self._awaits_weights = pretrained
        self.register_load_state_dict_post_hook(_note_weights)  # type: ignore[no-untyped-call]

    def fetch_pretrained(self, file: str | None = None) -> None:
        """Load the published weights, if they were asked for and no others have been loaded.

        They are downloaded, unless `file` holds them.
        """
        if not self._awaits_weights:
            return
        try:
            published = _create(self.name, self.options, pretrained=True, file=file)
        except Exception as error:  # The Hub client raises its HTTP library's errors too.
            raise InputError(
                f"The weights of {self.name} could not be downloaded ({type(error).__name__}). "
                "Check the connection, or start from a checkpoint with `init_from`."
            ) from error
        self.backbone.load_state_dict(published.state_dict())
        self._awaits_weights = False

    def encode(self, images: Tensor) -> Tensor:
        mean, std = (images.new_tensor(values).view(3, 1, 1) for values in (self.mean, self.std))
        features: Tensor = self.backbone((images - mean) / std)[-1]
        channels_last = getattr(self.backbone, "output_fmt", None) == "NHWC"
        return features.permute(0, 3, 1, 2) if channels_last else features

    def train(self, mode: bool = True) -> Self:
        """A frozen backbone also keeps its batch statistics, and drops nothing out."""
        return super().train(mode and any(weight.requires_grad for weight in self.parameters()))


def _note_weights(encoder: nn.Module, incompatible_keys: object) -> None:
    assert isinstance(encoder, TimmEncoder)
    encoder._awaits_weights = False


def _create(
    name: str, options: Mapping[str, Any], *, pretrained: bool, file: str | None = None
) -> Any:
    import timm
    from timm.models import is_model

    # Settings may come from a checkpoint, so they cannot name a repository or a file to read.
    if ":" in name or not is_model(name):
        raise InputError(f"timm has no model {name!r}. `timm.list_models()` gives their names.")
    if odd := [key for key, value in options.items() if not isinstance(value, int | float)]:
        raise InputError(f"The timm encoder's option {odd[0]!r} must be a number.")
    return timm.create_model(
        name,
        pretrained=pretrained,
        features_only=True,
        pretrained_cfg_overlay={"file": file} if file else None,
        **options,
    )
