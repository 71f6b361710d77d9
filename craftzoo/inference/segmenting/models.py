"""The models that a method reads its signals from: checking the user's choice, and loading them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from craftzoo.corpus.process_group import ProcessGroup
from craftzoo.errors import InputError
from craftzoo.inference.segmenting.signal_reader import SignalReader
from craftzoo.segmentation.catalogue import WITHOUT_PREDICTOR
from craftzoo.segmentation.detector import Detector
from craftzoo.segmentation.methods import name_of

if TYPE_CHECKING:
    from craftzoo.checkpoints.native import ModelClass
    from craftzoo.zoo.policy import Policy

NO_BACKBONE = "none"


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
    winograd: bool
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
        if self.winograd and not self._has_predictor(detector):
            raise InputError("`winograd` speeds up a checkpoint, and none is in use. Leave it out.")
        if self.backbone is not None and not detector.reads("features"):
            raise InputError(f"{method} uses no backbone. Leave out `backbone`.")
        if self.backbone is not None and given:
            raise InputError("The checkpoint gives the features. Give it or `backbone`, not both.")
        if self.backbone == NO_BACKBONE and "features" in detector.needs:
            raise InputError(f"{method} needs features. Choose another `backbone`.")

    def _has_predictor(self, detector: Detector) -> bool:
        return self.checkpoint is not None and any(map(detector.reads, ("predictor", "features")))

    @contextmanager
    def serving(
        self, reader: SignalReader, cache: Path, group: ProcessGroup
    ) -> Iterator[SignalReader]:
        """Yield `reader` with the model that its detector reads, if any. Features go to `cache`."""
        reader = replace(reader, cache=cache)
        if self.checkpoint is not None and self._has_predictor(reader.detector):
            from craftzoo.inference.backend import EncoderBackend
            from craftzoo.inference.predictor import Predictor, predicting

            loading = {"model_class": self.model_class, "model_file": self.model_file}
            with predicting(self.checkpoint, self.device, **loading) as policy:
                backend = EncoderBackend(policy.device, self.precision, self.compile, self.winograd)
                predictor = Predictor(policy, backend)
                name = self.checkpoint if isinstance(self.checkpoint, str | Path) else "in memory"
                models = {"checkpoint": {"name": str(name), "weights": predictor.weights}}
                extractor = predictor.extractor(cache, self.workers)
                yield replace(reader, extractor=extractor, predictor=predictor, models=models)
        elif "features" in reader.detector.needs or self.backbone not in (None, NO_BACKBONE):
            from craftzoo.inference.backbone import DEFAULT_BACKBONE, backbone_extractor
            from craftzoo.inference.backend import EncoderBackend
            from craftzoo.inference.devices import find_device

            name = self.backbone or DEFAULT_BACKBONE
            backend = EncoderBackend(find_device(self.device), self.precision, self.compile)
            extractor = backbone_extractor(name, backend, cache, self.workers, group)
            models = {"backbone": {"name": name, "weights": extractor.weights}}
            yield replace(reader, extractor=extractor, models=models)
        else:
            yield reader
