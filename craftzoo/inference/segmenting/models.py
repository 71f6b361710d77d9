"""The models that a method reads its signals from: checking the user's choice, and loading them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache as once
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from threadpoolctl import ThreadpoolController

from craftzoo.actions import find_space
from craftzoo.checkpoints.locating import file_states, remembered
from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.deferred import Deferred
from craftzoo.inference.segmenting.signal_reader import SignalReader
from craftzoo.segmentation.catalogue import WITHOUT_PREDICTOR
from craftzoo.segmentation.detector import Detector
from craftzoo.segmentation.methods import name_of

if TYPE_CHECKING:
    from craftzoo.checkpoints.native import ModelClass
    from craftzoo.inference.extraction import FeatureExtractor
    from craftzoo.inference.predictor import Predictor
    from craftzoo.zoo.policy import Policy

NO_BACKBONE = "none"
_KNOWN = ("weights", "key", "is_openais")  # attributes of a `Predictor`


@contextmanager
def _one_numpy_thread() -> Iterator[None]:
    """A detector and a network take turns, and NumPy's idle threads would spin on PyTorch's cores.

    The prefix is that of NumPy's and SciPy's own OpenBLAS, so that PyTorch's is left alone.
    """
    with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
        yield


@dataclass(frozen=True)
class Models:
    """The arguments of `craftzoo.segment` with these names. Its docstring describes them."""

    checkpoint: "str | Path | Policy | None"
    model_class: "ModelClass"
    model_file: str | Path | None
    backbone: str | None
    device: str | None
    precision: str
    compile: bool
    workers: int | None

    def check(self, detector: Detector) -> None:
        """Refuse a model that is missing, or a setting that would be ignored."""
        method, given = f"The method {name_of(detector)}", self.checkpoint is not None
        if "predictor" in detector.needs and not given:
            raise InputError(
                f"{method} needs a predictor. Give `checkpoint`, or use "
                f'`method="{WITHOUT_PREDICTOR}"`, which needs none.'
            )
        if self.model_class and not given:
            raise InputError("`model_class` is the class of a checkpoint. Give `checkpoint` too.")
        if self.backbone is not None and not detector.reads("features"):
            raise InputError(f"{method} uses no backbone. Leave out `backbone`.")
        if self.backbone is not None and given:
            raise InputError("The checkpoint gives the features. Give it or `backbone`, not both.")
        if self.backbone == NO_BACKBONE and "features" in detector.needs:
            raise InputError(f"{method} needs features. Choose another `backbone`.")

    def loads_network(self, detector: Detector) -> bool:
        """Whether `serving` may take seconds."""
        return self._has_predictor(detector) or self._has_backbone(detector)

    def _has_backbone(self, detector: Detector) -> bool:
        return "features" in detector.needs or self.backbone not in (None, NO_BACKBONE)

    def _has_predictor(self, detector: Detector) -> bool:
        return self.checkpoint is not None and any(map(detector.reads, ("predictor", "features")))

    @contextmanager
    def serving(
        self, reader: SignalReader, cache: Path, group: ProcessGroup
    ) -> Iterator[SignalReader]:
        """Yield `reader` with the model that its detector reads, if any. Features go to `cache`."""
        reader = replace(reader, cache=cache)
        if self.checkpoint is not None and self._has_predictor(reader.detector):
            with ExitStack() as stack, _one_numpy_thread():
                yield self._with_predictor(reader, self.checkpoint, cache, stack)
        elif self._has_backbone(reader.detector):
            from craftzoo.inference.backbone import DEFAULT_BACKBONE, backbone_extractor
            from craftzoo.inference.backend import EncoderBackend
            from craftzoo.inference.devices import find_device

            name = self.backbone or DEFAULT_BACKBONE
            backend = EncoderBackend(find_device(self.device), self.precision, self.compile)
            extractor = backbone_extractor(name, backend, cache, self.workers, group)
            models = {"backbone": {"name": name, "weights": extractor.weights}}
            with _one_numpy_thread():
                yield replace(reader, extractor=extractor, models=models)
        else:
            yield reader

    def _with_predictor(
        self, reader: SignalReader, checkpoint: "str | Path | Policy", cache: Path, stack: ExitStack
    ) -> SignalReader:
        """If an earlier run has seen these files, they are not hashed, nor loaded until needed."""
        known: dict[str, Any] = {}
        files = file_states(checkpoint)

        @once
        def load() -> tuple["Predictor", "FeatureExtractor | None"]:
            from craftzoo.inference.backend import EncoderBackend
            from craftzoo.inference.predictor import Predictor, predicting

            loading = {"model_class": self.model_class, "model_file": self.model_file}
            policy = stack.enter_context(predicting(checkpoint, self.device, **loading))
            if known and file_states(checkpoint) != files:
                raise InputError(f"{checkpoint}: it changed just now. Run the command again.")
            backend = EncoderBackend(policy.device, self.precision, self.compile)
            predictor = Predictor(policy, backend, known.get("weights"))
            return predictor, predictor.extractor(cache, self.workers, known.get("encoder_weights"))

        def describe() -> dict[str, Any]:
            predictor, extractor = load()
            return {
                **{name: getattr(predictor, name) for name in _KNOWN},
                "space": predictor.space.definition,
                "encoder_weights": extractor and extractor.weights,
                "encoder_key": extractor and extractor.key,
            }

        # The key of a user's class follows its code, and a named `.model` file may be anywhere.
        is_plain = not (self.model_class or self.model_file)
        settings = ["predictor", self.device, self.precision, self.compile, self.workers]
        known |= remembered(checkpoint, settings, describe) if is_plain else describe()
        facts = {name: known[name] for name in _KNOWN} | {"space": find_space(known["space"])}
        extractor = Deferred(lambda: load()[1], key=known["encoder_key"])
        name = checkpoint if isinstance(checkpoint, str | Path) else "in memory"
        return replace(
            reader,
            extractor=cast("FeatureExtractor", extractor) if known["encoder_key"] else None,
            predictor=cast("Predictor", Deferred(lambda: load()[0], **facts)),
            models={"checkpoint": {"name": str(name), "weights": known["weights"]}},
        )
