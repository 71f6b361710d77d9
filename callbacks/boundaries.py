"""Skill boundary detection between two stages of training."""

from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities import rank_zero_info, rank_zero_warn

from craftzoo.corpus.inputs import FAILURES_NAME, find_sources
from craftzoo.datamodules import SegmentDataModule
from craftzoo.errors import InputError, folded
from craftzoo.inference.backend import EncoderBackend
from craftzoo.inference.features import delete_features
from craftzoo.pipelines.segment import FEATURES_FOLDER, Segmentation, segment
from craftzoo.progress import ProgressLines, silent
from craftzoo.segmentation.catalogue import WITH_PREDICTOR
from craftzoo.segmentation.detector import Detector
from craftzoo.segmentation.methods import make_detector
from craftzoo.segmentation.table import TABLE_NAME
from craftzoo.zoo.policy import Policy

__all__ = ["SkillBoundaries"]


class SkillBoundaries(Callback):
    """Segments the training data with the predictor's weights when its fit ends.

    It calls `craftzoo.segment`, and all ranks share the work. Running the fit again resumes an
    unfinished segmentation.

    Args:
        out: The folder for the tables and the report. By default, `segments` in the trainer's
            `default_root_dir`.
        inputs: The recordings or shards to segment. By default, the datamodule's `root`.
        every_n_epochs: Segment after every N epochs too, replacing the table before.
        next_data: The next stage's datamodule, which is given each new table.
        method: How to cut: a name from `craftzoo list`, a class path, or a `Detector`.
        gap: The threshold. For `sbd`, how many nats above its running mean a loss must be to cut.
            By default, twice the standard deviation of the predictor's losses.
        mean_length: Find the gap that gives segments this many frames long.
        events: Whether events cut too.
        skip_idle: Whether steps without input are hidden from the predictor.
        gui_discount: What the loss is multiplied by while a menu is open.
        truncate_camera: Whether camera motion is cut to whole degrees before it is binned.
        min_length: Merge shorter segments into those that follow.
        max_length: Split longer segments.
        cache: The folder for cached features. By default, `features` in `out`.
        report: Whether to write `report.html`.
        precision: The frame encoder's precision, as in `craftzoo.segment`.

    Attributes:
        result: What was last found, or None.
    """

    def __init__(
        self,
        *,
        out: str | None = None,
        inputs: list[str] | None = None,
        every_n_epochs: int | None = None,
        next_data: SegmentDataModule | None = None,
        method: str | Detector = WITH_PREDICTOR,
        gap: float | None = None,
        mean_length: float | None = None,
        events: bool = True,
        skip_idle: bool = True,
        gui_discount: float = 0.75,
        truncate_camera: bool = True,
        min_length: int | None = None,
        max_length: int | None = None,
        cache: str | None = None,
        report: bool = True,
        precision: str = "float32",
    ) -> None:
        if every_n_epochs is not None and every_n_epochs < 1:
            raise InputError(f"`every_n_epochs` must be 1 or more, not {every_n_epochs}.")
        self.out, self.inputs = out, inputs
        self.every_n_epochs, self.next_data = every_n_epochs, next_data
        self.result: Segmentation | None = None
        cutting: dict[str, Any] = {
            "gap": gap,
            "mean_length": mean_length,
            "events": events,
            "skip_idle": skip_idle,
            "gui_discount": gui_discount,
            "truncate_camera": truncate_camera,
            "min_length": min_length,
            "max_length": max_length,
        }
        if "labels" in make_detector(method, **cutting).needs:  # Fail before the training.
            raise InputError("Labels need no predictor. Use `craftzoo segment --labels FILE`.")
        self._options: dict[str, Any] = cutting | {
            "method": method,
            "cache": cache,
            "report": report,
            "precision": precision,
        }

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "fit":
            return
        if not isinstance(pl_module, Policy) or pl_module.takes_goal:
            raise InputError(
                "SkillBoundaries needs a policy that takes no goal, such as VPT, not "
                f"{type(pl_module).__name__}. Give it to the predictor's trainer."
            )
        EncoderBackend(trainer.strategy.root_device, self._options["precision"])  # checks them
        sources = find_sources(self._find_inputs(trainer))
        if not any(source.weight for source in sources):
            sources[0].open()  # Raises now what a missing path would raise after the training.

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.every_n_epochs and (trainer.current_epoch + 1) % self.every_n_epochs == 0:
            if trainer.is_global_zero:  # Training has outdated the features of the time before.
                delete_features(self._folder(trainer) / FEATURES_FOLDER)
            self._segment(trainer, pl_module)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Unlike on_train_end, this follows weight averaging, and runs for a fit already finished.
        self._segment(trainer, pl_module)

    def _folder(self, trainer: Trainer) -> Path:
        return Path(self.out or Path(trainer.default_root_dir, "segments")).expanduser()

    def _find_inputs(self, trainer: Trainer) -> str | list[str]:
        inputs = self.inputs or getattr(getattr(trainer, "datamodule", None), "root", None)
        if not inputs:
            raise InputError(
                "SkillBoundaries does not know what to segment. Give it `inputs`, or fit with one "
                "of craftzoo's datamodules."
            )
        return inputs

    def _segment(self, trainer: Trainer, policy: LightningModule) -> None:
        if trainer.fast_dev_run:  # type: ignore[attr-defined]
            return
        assert isinstance(policy, Policy)
        folder = self._folder(trainer)
        shown = trainer.is_global_zero and trainer.progress_bar_callback is not None
        self.result = segment(
            self._find_inputs(trainer),
            out=folder,
            checkpoint=policy,
            device=str(trainer.strategy.root_device),
            distributed=trainer.world_size > 1,
            progress=ProgressLines() if shown else silent,
            **self._options,
        )
        summary = self.result.summary
        gap = summary["method"]["gap"]
        at_gap = "" if gap is None else f" at a gap of {gap:g}"
        rank_zero_info(
            f"Found {summary['segments']:,} segments{at_gap}, {summary['mean_length']:.1f} frames "
            f"long on average: {folder / TABLE_NAME}"
        )
        for warning in folded(summary["warnings"]):
            rank_zero_warn(warning)
        if failures := self.result.failures:
            rank_zero_warn(
                f"{len(failures)} recording(s) failed. See {folder / FAILURES_NAME}. "
                f"The first: {failures[0].error}"
            )
        if self.next_data is not None:
            self.next_data.use_table(folder / TABLE_NAME)
