"""Training a model: `craftzoo.fit`, and the work of the `fit` command."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning import Callback, LightningDataModule, Trainer
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_info, rank_zero_warn

from craftzoo.callbacks.best_checkpoint import BEST_NAME, BestCheckpoint
from craftzoo.callbacks.budget import CoreMinutes
from craftzoo.callbacks.curves import CurvesLogger
from craftzoo.callbacks.last_checkpoint import LastCheckpoint
from craftzoo.checkpoints.loading import load_family
from craftzoo.checkpoints.native import LAST_NAME
from craftzoo.checkpoints.transfer import start_from
from craftzoo.datamodules.base import ShardDataModule
from craftzoo.errors import InputError, blamed_on
from craftzoo.io.files import owning, replacing, stamp
from craftzoo.io.ownership import is_ours
from craftzoo.training.arguments import Arguments, as_flags
from craftzoo.training.optimizers import NewLearningRate, learning_rate, use_configured_optimizer
from craftzoo.training.parsing import Parser, as_list
from craftzoo.training.progress import ProgressLines
from craftzoo.training.resuming import Start, differences, find_start
from craftzoo.training.run_folder import save_config
from craftzoo.training.trainer_setup import check_before_launch, end_on_sigterm, plain_messages
from craftzoo.zoo.model import Model

__all__ = ["FitResult", "fit"]


@dataclass(frozen=True)
class FitResult:
    """What a fit produced.

    Attributes:
        model: The model with its final weights, in eval mode.
        datamodule: The datamodule, which knows the split.
        folder: The folder with the checkpoints, `config.yaml` and the curves.
        checkpoint: `last.ckpt`. None if checkpointing was turned off.
        best_checkpoint: `best.ckpt`, which has the lowest validation loss. None without validation.
        step: The number of optimiser steps that the final weights have taken.
        new_steps: How many of those this call took. It is 0 if the fit was already finished.
        metrics: The last training metrics, and `val/loss` of the final weights.
    """

    model: Model
    datamodule: LightningDataModule
    folder: Path
    checkpoint: Path | None
    best_checkpoint: Path | None
    step: int
    new_steps: int
    metrics: dict[str, float]


def fit(
    config: str | Path | Sequence[str | Path] = (),
    *,
    callbacks: Sequence[Callback] = (),
    **settings: Any,
) -> FitResult:
    """Train a model as the `fit` command does. The same call, made again, resumes.

    ```python
    result = craftzoo.fit("vpt/crafter", data={"root": "data"}, trainer={"max_steps": 500})
    ```

    Args:
        config: A shipped config's name or a YAML file, or several. Later ones override earlier.
        callbacks: Callback objects to add to the config's. They are not saved in `config.yaml`.
        **settings: Any key of a config, such as `init_from` or `seed_everything`. `model`, `data`,
            `optimizer` and `lr_scheduler` each take a class, or a dict of its arguments, in which
            `class_path` may give the class. `trainer` takes a dict of the Trainer's arguments.

    Raises:
        InputError: A setting, the data or a checkpoint cannot be used.
    """
    configs = [config] if isinstance(config, str | Path) else config
    words = [*(f"--config={one}" for one in configs), *as_flags(settings)]
    with plain_messages():
        return run_fit(Parser("fit", "", Arguments.split(words)), callbacks)


def run_fit(parser: Parser, callbacks: Sequence[Callback] = ()) -> FitResult:
    """Start or resume the fit that `parser` describes."""
    settings, folder = parser.settings(), parser.folder
    last, best = folder / LAST_NAME, folder / BEST_NAME
    model, data = parser.build_parts()
    if isinstance(data, ShardDataModule):
        _ = data.shards.action_space  # Refuses shards without actions, before any download.
    found = _stamp_of(last)
    start = _prepare_model(model, parser, settings)
    trainer = _build_trainer(parser, start, learning_rate(model, settings), [*callbacks])
    check_before_launch(trainer, model, data, "fit")
    with owning(folder) if trainer.is_global_zero else nullcontext():
        if trainer.is_global_zero and not parser.config.trainer.fast_dev_run:
            if _stamp_of(last) != found:
                raise InputError(f"{last}: another run has just saved it. Run the command again.")
            save_config(folder, settings, parser.arguments.configs)
            if start.checkpoint and is_ours(last) and not start.checkpoint.samefile(last):
                with replacing(kept := last.with_name("last-replaced.ckpt")) as temporary:
                    shutil.copyfile(last, temporary)
                rank_zero_warn(f"{last} will be replaced. A copy is in {kept}.")
        _state_batch_size(trainer, data)
        trainer.fit(model, datamodule=data, ckpt_path=start.checkpoint, weights_only=True)
        logged = trainer.callback_metrics.items()
        metrics = {name: float(value) for name, value in logged if name.startswith("train/")}
        metrics |= _validate_final_weights(trainer, model, data)
    steps = trainer.global_step - start.step
    lines = trainer.progress_bar_callback
    if steps and trainer.is_global_zero and isinstance(lines, ProgressLines):
        lines.show(trainer, metrics)
    saved, lowest = (path if path.exists() else None for path in (last, best))
    return FitResult(model.eval(), data, folder, saved, lowest, trainer.global_step, steps, metrics)


def _prepare_model(model: Model, parser: Parser, settings: Mapping[str, Any]) -> Start:
    """Give the model its optimiser, its attached models and any initial weights."""
    loads = settings["init_from"] or settings["ckpt_path"]
    if not loads and settings["model_class"] not in (None, model.class_path):
        raise InputError("`model_class` is for loading. To train your class, give it as `model`.")
    use_configured_optimizer(model, parser.config_init)
    attached = {}
    for role in filter(settings.get, ("mineclip", "prior")):
        if role not in model.attached_families:
            raise InputError(f"{type(model).__name__} takes no {role}. Leave out `{role}`.")
        attached[role] = load_family(settings[role], model.attached_families[role])
    if attached:
        model.attach(**attached)  # type: ignore[operator]
    start = find_start(settings, model, parser.folder)
    if not start.checkpoint and settings["init_from"]:
        _take_weights(model, parser.load(settings["init_from"]), settings["init_from"])
        if attached:  # They replace any that came with those weights.
            model.attach(**attached)  # type: ignore[operator]
    elif not start.checkpoint and _freezes_random_encoder(model.hparams):
        rank_zero_warn("The encoder is frozen with random weights. Give trained ones: `init_from`.")
    return start


def _freezes_random_encoder(settings: Mapping[str, Any]) -> bool:
    encoder = settings.get("encoder") or {}
    return bool(settings.get("freeze_encoder")) and not encoder.get("pretrained")


def _take_weights(model: Model, source: Model, checkpoint: str) -> None:
    with blamed_on(checkpoint):
        rank_zero_info(f"Took {start_from(model, source)} from {checkpoint}.")
    changes = differences(source.architecture, model.architecture)
    changes.pop("encoder", None)  # Its sizes fit, however they were spelt.
    if changes and source.family == model.family:
        rank_zero_warn(f"{checkpoint} has other settings: {'; '.join(changes.values())}.")


def _build_trainer(parser: Parser, start: Start, rate: float, callbacks: list[Callback]) -> Trainer:
    config, folder = parser.config, parser.folder
    if start.learning_rate is not None and start.learning_rate != rate:
        callbacks.append(NewLearningRate(start.learning_rate, rate))
    if config.trainer.enable_checkpointing is not False and not config.trainer.fast_dev_run:
        resumes_own = bool(
            start.checkpoint and start.checkpoint.resolve().parent == folder.resolve()
        )
        callbacks += [
            BestCheckpoint(folder / BEST_NAME, start.origin, resuming=resumes_own),
            LastCheckpoint(folder / LAST_NAME, config.checkpoint_seconds, start.origin),
        ]
    epochs = config.trainer.max_epochs
    if config.core_minutes is not None:
        callbacks.append(CoreMinutes(config.core_minutes))
        epochs = -1 if epochs is None else epochs  # or Lightning would stop at 1000
    loggers = parser.config_init.trainer.logger
    if loggers in (None, True):
        purge = start.step + 1 if start.step else 0
        loggers = TensorBoardLogger(
            folder, name="", version="tensorboard", default_hp_metric=False, purge_step=purge
        )
    loggers = loggers and [*as_list(loggers), CurvesLogger(folder, start.step)]
    return parser.build_trainer(callbacks, logger=loggers, max_epochs=epochs)


def _state_batch_size(trainer: Trainer, data: LightningDataModule) -> None:
    rows, accumulated = getattr(data, "batch_size", None), trainer.accumulate_grad_batches
    if trainer.is_global_zero and isinstance(rows, int):
        print(
            f"Effective batch size: {rows * trainer.world_size * accumulated} (batch_size {rows} x "
            f"{trainer.world_size} device(s) x accumulate_grad_batches {accumulated}).",
            file=sys.stderr,
        )


def _validate_final_weights(
    trainer: Trainer, model: Model, data: LightningDataModule
) -> dict[str, float]:
    """The final weights' metrics, if there is a validation split. They are saved by now."""
    has_split = not isinstance(data, ShardDataModule) or data.holds_out("val")
    if not (trainer.enable_validation and has_split):
        return {}
    loggers, step = trainer.loggers, trainer.global_step
    curves = next((one for one in loggers if isinstance(one, CurvesLogger)), None)
    logged = curves.logged("val/loss", step) if curves and trainer.is_global_zero else None
    if (loss := trainer.strategy.broadcast(logged)) is not None:
        return {"val/loss": loss}
    trainer.loggers = []  # Lightning would file the metrics under another step.
    trainer.callbacks.append(LambdaCallback(on_validation_start=end_on_sigterm))  # type: ignore[attr-defined]
    results = trainer.validate(model, datamodule=data, verbose=False)
    metrics = dict(results[0]) if results else {}
    for logger in loggers:
        if isinstance(logger, CurvesLogger):
            logger.log_final_validation(metrics, step)
        else:
            logger.log_metrics(metrics, step=step)
            logger.finalize("success")
    return metrics


def _stamp_of(path: Path) -> str | None:
    return stamp(path) if path.exists() else None
