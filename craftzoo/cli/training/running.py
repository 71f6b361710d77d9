"""What each of the four commands does with its parsed config."""

import logging
import shutil
import signal
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from math import isfinite
from typing import Any

import yaml
from lightning import Callback, LightningDataModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_info, rank_zero_warn
from lightning.pytorch.utilities.exceptions import SIGTERMException

from craftzoo.callbacks.budget import CoreMinutes
from craftzoo.callbacks.curves import CurvesLogger
from craftzoo.callbacks.last_checkpoint import LastCheckpoint
from craftzoo.callbacks.predictions import PredictionTable
from craftzoo.checkpoints.transfer import start_from
from craftzoo.cli.training.companions import attach, find_companions
from craftzoo.cli.training.parsing import LAST_NAME, Arguments, Parser
from craftzoo.cli.training.resuming import Start, differences, find_start
from craftzoo.datamodules.base import ShardDataModule
from craftzoo.errors import InputError
from craftzoo.files import owning, write_json, write_text
from craftzoo.zoo.model import Model

TERMINATED = 128 + signal.SIGTERM
_NOISE = (".*LeafSpec", r"Found \d+ module", ".*logging interval", "Total length of `list`")


def run_command(command: str, description: str, argv: list[str]) -> int:
    with _plain_messages():
        parser = Parser(command, description, Arguments.split(argv))
        try:
            _fit(parser) if command == "fit" else _evaluate(parser)
        except (MisconfigurationException, ValueError) as error:
            if isinstance(error, ValueError) and "`val_check_interval`" not in str(error):
                raise
            raise InputError(f"The trainer's settings cannot be used: {error}") from error
        except SIGTERMException:  # whose own exit status is 0
            print("Terminated. Run the same command again to resume.", file=sys.stderr)
            return TERMINATED
        except SystemExit as error:
            if isinstance(error.__context__, KeyboardInterrupt):
                raise error.__context__ from None
            raise
    return 0


def _fit(parser: Parser) -> None:
    settings, last = parser.settings(), parser.folder / LAST_NAME
    model, data = parser.build_parts()
    attach(model, companions := find_companions(settings, model, last))
    start = find_start(settings, model, last)
    if settings["init_from"] and not start.checkpoint:
        _initialise(model, parser, settings["init_from"])
        attach(model, companions)  # in place of any that came with those weights
    elif not start.checkpoint and _freezes_random_encoder(model.hparams):
        rank_zero_warn("The encoder is frozen with random weights. Give trained ones: --init_from.")
    trainer = _fit_trainer(parser, start)
    _check_before_launch(trainer, model, data, "fit")
    with owning(parser.folder) if trainer.is_global_zero else nullcontext():
        if trainer.is_global_zero and not parser.config.trainer.fast_dev_run:
            saved = settings | {"ckpt_path": None}  # Later commands mean this fit's own checkpoint.
            write_text(parser.folder / "config.yaml", yaml.safe_dump(saved, sort_keys=False))
            if start.checkpoint and last.exists() and not start.checkpoint.samefile(last):
                kept = shutil.copy(last, last.with_name("last-replaced.ckpt"))
                rank_zero_warn(f"{last} will be replaced. A copy is in {kept}.")
        trainer.fit(model, datamodule=data, ckpt_path=start.checkpoint, weights_only=True)
    if trainer.is_global_zero and last.exists():
        done = "Trained to" if trainer.global_step > start.step else "Already at"
        print(f"{done} step {trainer.global_step}: {last}")


def _initialise(model: Model, parser: Parser, checkpoint: str) -> None:
    source = parser.load(checkpoint)
    try:
        rank_zero_info(f"Took {start_from(model, source)} from {checkpoint}.")
    except InputError as error:
        raise InputError(f"{checkpoint}: {error}") from error
    changes = differences(source.architecture, model.architecture)
    changes.pop("encoder", None)  # Its sizes fit, however they were spelt.
    if changes and source.family == model.family:
        rank_zero_warn(f"{checkpoint} has other settings: {'; '.join(changes.values())}.")


def _freezes_random_encoder(settings: Mapping[str, Any]) -> bool:
    encoder = settings.get("encoder") or {}
    return bool(settings.get("freeze_encoder")) and not encoder.get("pretrained")


def _fit_trainer(parser: Parser, start: Start) -> Trainer:
    config = parser.config
    callbacks: list[Callback] = []
    epochs = config.trainer.max_epochs
    if config.core_minutes is not None:
        callbacks.append(CoreMinutes(config.core_minutes))
        epochs = -1 if epochs is None else epochs  # or Lightning would stop at 1000
    if config.trainer.enable_checkpointing is not False and not config.trainer.fast_dev_run:
        path = parser.folder / LAST_NAME
        callbacks.append(LastCheckpoint(path, config.checkpoint_seconds, start.origin))
    loggers = parser.config_init.trainer.logger
    if loggers in (None, True):
        purge = start.step + 1 if start.step else 0
        loggers = TensorBoardLogger(
            parser.folder, name="", version="tensorboard", default_hp_metric=False, purge_step=purge
        )
    if loggers:
        listed = loggers if isinstance(loggers, list) else [loggers]
        loggers = [*listed, CurvesLogger(parser.folder, start.step)]
    return parser.build_trainer(callbacks, logger=loggers, max_epochs=epochs)


def _evaluate(parser: Parser) -> None:
    settings, folder = parser.settings(), parser.folder
    checkpoint = settings["ckpt_path"]
    if not checkpoint and (folder / LAST_NAME).exists():
        checkpoint = str(folder / LAST_NAME)
    model, data = parser.build_parts(parser.load(checkpoint) if checkpoint else None)
    if checkpoint:
        _report_conflicts(model, settings["model"], parser.arguments, checkpoint)
    else:
        rank_zero_warn(
            f"There is no {folder / LAST_NAME} and no --ckpt_path, so the weights are random."
        )
    predicting = parser.command == "predict"
    if predicting and not hasattr(model, "action_space"):
        raise InputError(
            f"{type(model).__name__} predicts no actions. Score it with `craftzoo test`."
        )
    result = folder / ("predictions.csv" if predicting else "metrics.json")
    trainer = parser.build_trainer(
        [PredictionTable(result)] if predicting else [],
        logger=parser.config_init.trainer.logger or False,
    )
    _check_before_launch(trainer, model, data, parser.command)
    folder.mkdir(parents=True, exist_ok=True)
    if predicting:
        trainer.predict(model, datamodule=data, return_predictions=False)
    else:
        metrics = getattr(trainer, parser.command)(model, datamodule=data)
        if not metrics:
            raise InputError("No batch was scored. Raise the trainer's limit on batches.")
        if trainer.is_global_zero:
            finite = {name: x if isfinite(x) else None for name, x in metrics[0].items()}
            write_json(result, {"format": 1, "checkpoint": checkpoint, **finite})
    if trainer.is_global_zero:
        print(f"Wrote {result}, for {checkpoint or 'random weights'}")


def _check_before_launch(
    trainer: Trainer, model: Model, data: LightningDataModule, stage: str
) -> None:
    """Refuse unfit data once, rather than in every rank that Lightning is about to start."""
    if isinstance(data, ShardDataModule) and trainer.world_size > 1 and trainer.is_global_zero:
        trainer.strategy.connect(model)
        data.trainer = trainer
        data.setup(stage)


def _report_conflicts(
    model: Model, configured: dict[str, Any], arguments: Arguments, checkpoint: str
) -> None:
    """A checkpoint's settings go with its weights. Say so if a config has others; refuse flags."""
    family = configured["class_path"].rpartition(".")[2]
    if family != type(model).__name__:
        raise InputError(
            f"{checkpoint} is a {type(model).__name__}, and the config is for a {family}. "
            "Give the config that it was trained with."
        )
    changes = differences(model.architecture, configured["init_args"])
    if flagged := [change for name, change in changes.items() if arguments.sets_model(name)]:
        raise InputError(f"{checkpoint} has its own settings: {flagged[0]}. Leave that flag out.")
    if changes:
        rank_zero_warn(f"Using the settings in {checkpoint}: {'; '.join(changes.values())}.")


@contextmanager
def _plain_messages() -> Iterator[None]:
    """Keep back Lightning's advertising, and its warnings about what we do on purpose."""

    def is_wanted(record: logging.LogRecord) -> bool:
        return not any(text in record.getMessage() for text in ("Tip: ", "TPU available"))

    log = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    log.addFilter(is_wanted)
    try:
        with warnings.catch_warnings():
            for message in _NOISE:
                warnings.filterwarnings("ignore", message)
            yield
    finally:
        log.removeFilter(is_wanted)
