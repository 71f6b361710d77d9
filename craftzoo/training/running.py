"""What each of the four commands does with its parsed config."""

import logging
import shutil
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from lightning import Callback, LightningDataModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_info, rank_zero_warn
from lightning.pytorch.utilities.exceptions import SIGTERMException

from craftzoo.callbacks.budget import CoreMinutes
from craftzoo.callbacks.curves import CurvesLogger
from craftzoo.callbacks.last_checkpoint import LastCheckpoint
from craftzoo.callbacks.predictions import PredictionTable
from craftzoo.checkpoints.native import LAST_NAME
from craftzoo.checkpoints.transfer import start_from
from craftzoo.child_processes import is_started_rank
from craftzoo.datamodules.base import ShardDataModule
from craftzoo.errors import InputError, blamed_on
from craftzoo.inference.devices import weights_key
from craftzoo.io.files import digest, owning, replacing, stamp
from craftzoo.io.metrics_file import METRICS_NAME
from craftzoo.io.ownership import is_ours
from craftzoo.io.urls import without_secrets
from craftzoo.training.attached_models import attach, find_companions
from craftzoo.training.launch import explaining_gloo
from craftzoo.training.parsing import Arguments, Parser
from craftzoo.training.progress import ProgressLines
from craftzoo.training.resuming import Start, data_origin, differences, find_start
from craftzoo.training.run_folder import save_config
from craftzoo.training.scores import write_scores
from craftzoo.zoo.model import Model

TERMINATED = 128 + signal.SIGTERM
_CHATTER = ("Tip: ", "TPU available", "Detected KeyboardInterrupt")
_NOISE = (".*LeafSpec", r"Found \d+ module", ".*logging interval", "Total length of `list`")


def run_command(command: str, description: str, argv: list[str]) -> int:
    with _plain_messages(), explaining_gloo():
        parser = Parser(command, description, Arguments.split(argv))
        try:
            _fit(parser) if command == "fit" else _evaluate(parser)
        except (MisconfigurationException, ValueError) as error:
            if isinstance(error, ValueError) and "`val_check_interval`" not in str(error):
                raise
            raise InputError(f"The trainer's settings cannot be used: {error}") from error
        except SIGTERMException:  # whose own exit status is 0
            if is_started_rank():
                return 0  # Any other status would have Lightning kill the first rank.
            print("Terminated. Run the same command again to resume.", file=sys.stderr)
            return TERMINATED
    return 0


def _fit(parser: Parser) -> None:
    settings, last = parser.settings(), parser.folder / LAST_NAME
    model, data = parser.build_parts()
    if isinstance(data, ShardDataModule):
        _ = data.shards.action_space  # Refuses shards without actions, before any download.
    attach(model, companions := find_companions(settings, model, last))
    found = _stamp_of(last)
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
            if _stamp_of(last) != found:
                raise InputError(f"{last}: another run has just saved it. Run the command again.")
            save_config(parser.folder, settings, parser.arguments.configs)
            if start.checkpoint and found and not start.checkpoint.samefile(last) and is_ours(last):
                with replacing(kept := last.with_name("last-replaced.ckpt")) as temporary:
                    shutil.copyfile(last, temporary)
                rank_zero_warn(f"{last} will be replaced. A copy is in {kept}.")
        _state_batch_size(trainer, data)
        trainer.fit(model, datamodule=data, ckpt_path=start.checkpoint, weights_only=True)
        metrics = {n: x for n, x in trainer.callback_metrics.items() if n.startswith("train/")}
        final = _validate_final_weights(trainer, model, data)
    if not trainer.is_global_zero:
        return
    trained = trainer.global_step > start.step
    if trained and isinstance(lines := trainer.progress_bar_callback, ProgressLines):
        lines.show(trainer, metrics | final)
    if last.exists():
        loss = f", val/loss {final['val/loss']:.5g}" if "val/loss" in final else ""
        print(
            f"{'Trained to' if trained else 'Already at'} step {trainer.global_step}{loss}: {last}"
        )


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
    """Their metrics, if there is a validation split. The checkpoint is saved by now."""
    if not trainer.enable_validation:
        return {}
    if isinstance(data, ShardDataModule) and not data.holds_out("val"):
        return {}
    loggers, step = trainer.loggers, trainer.global_step
    curves = next((one for one in loggers if isinstance(one, CurvesLogger)), None)
    logged = curves.logged("val/loss", step) if curves and trainer.is_global_zero else None
    if (loss := trainer.strategy.broadcast(logged)) is not None:
        return {"val/loss": loss}
    trainer.loggers = []  # Lightning would file the metrics under another step.
    trainer.callbacks.append(LambdaCallback(on_validation_start=_heed_sigterm))  # type: ignore[attr-defined]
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


def _initialise(model: Model, parser: Parser, checkpoint: str) -> None:
    source = parser.load(checkpoint)
    with blamed_on(checkpoint):
        rank_zero_info(f"Took {start_from(model, source)} from {checkpoint}.")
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
    if settings["random_weights"] and settings["ckpt_path"]:
        raise InputError("Give --ckpt_path or --random_weights, not both.")
    checkpoint = None if settings["random_weights"] else parser.find_checkpoint()
    if not (checkpoint or settings["random_weights"]):
        raise InputError(
            f"There is no {folder / LAST_NAME}. Give the config.yaml in a fit's folder, or a "
            "--ckpt_path. To score an untrained model, add --random_weights true."
        )
    source = without_secrets(checkpoint) or "random weights"
    model, data = parser.build_parts(parser.load(checkpoint) if checkpoint else None)
    if checkpoint:
        _report_conflicts(model, settings["model"], parser.arguments, checkpoint)
    predicting = parser.command == "predict"
    if predicting and not hasattr(model, "action_space"):
        raise InputError(
            f"{type(model).__name__} predicts no actions. Score it with `craftzoo test`."
        )
    result = folder / ("predictions.csv" if predicting else METRICS_NAME)
    hook = f"on_{'validation' if parser.command == 'validate' else parser.command}_start"
    callbacks: list[Callback] = [LambdaCallback(**{hook: _heed_sigterm})]
    trainer = parser.build_trainer(
        [*callbacks, PredictionTable(result, source)] if predicting else callbacks,
        logger=parser.config_init.trainer.logger or False,
    )
    _check_before_launch(trainer, model, data, parser.command)
    folder.mkdir(parents=True, exist_ok=True)
    if predicting:  # The folder's own lock is a fit's, which may go on meanwhile.
        with owning(folder, job="predict") if trainer.is_global_zero else nullcontext():
            trainer.predict(model, datamodule=data, return_predictions=False)
    else:
        key = digest(weights_key(model), model.architecture, data_origin(settings))
        metrics = getattr(trainer, parser.command)(model, datamodule=data)
        if not metrics:
            raise InputError("No batch was scored. Raise the trainer's limit on batches.")
        if trainer.is_global_zero:
            write_scores(folder, without_secrets(checkpoint), key, metrics[0])
    if trainer.is_global_zero:
        print(f"Wrote {result}, for {source}")


def _heed_sigterm(*_: object) -> None:
    """Lightning puts the signal off until a training step ends, and here none does."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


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
        return not any(text in record.getMessage() for text in _CHATTER)

    log = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    log.addFilter(is_wanted)
    try:
        with warnings.catch_warnings():
            for message in _NOISE:
                warnings.filterwarnings("ignore", message)
            yield
    except InputError as error:  # The parser quotes the command line.
        error.args = without_secrets(error.args)
        raise
    finally:
        log.removeFilter(is_wanted)
