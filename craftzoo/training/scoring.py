"""The work of `validate`, `test` and `predict`: one checkpoint on one corpus."""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from math import isfinite
from pathlib import Path
from typing import Any

from lightning import Callback
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.utilities import rank_zero_warn

from craftzoo.callbacks.predictions import PredictionTable
from craftzoo.checkpoints.native import LAST_NAME
from craftzoo.errors import InputError
from craftzoo.inference.devices import weights_key
from craftzoo.io.files import content_key, digest, owning, write_json, write_text
from craftzoo.io.metrics_file import FORMAT, METRICS_NAME, read_metrics
from craftzoo.io.urls import without_secrets
from craftzoo.training.fitted_shards import check_fitted_data
from craftzoo.training.parsing import Parser
from craftzoo.training.resuming import data_origin, differences
from craftzoo.training.run_folder import checkpoint_in, is_run_config
from craftzoo.training.trainer_setup import check_before_launch, end_on_sigterm
from craftzoo.zoo.model import Model

_RECEIPT = ".scored"
_WAIT = 10.0  # seconds; the other command may be writing


def run_scoring(parser: Parser) -> tuple[Path, str]:
    """Run the parser's command. Returns the file that it wrote, and the name of the weights."""
    settings, folder, command = parser.settings(), parser.folder, parser.command
    checkpoint = _find_checkpoint(parser)
    source = without_secrets(checkpoint) or "random weights"
    model, data = parser.build_parts(parser.load(checkpoint) if checkpoint else None)
    if checkpoint:
        _report_conflicts(model, settings["model"], parser, checkpoint)
    check_fitted_data(parser.arguments, settings)
    predicting = command == "predict"
    if predicting and not hasattr(model, "action_space"):
        raise InputError(
            f"{type(model).__name__} predicts no actions. Score it with `craftzoo test`."
        )
    result = folder / ("predictions.csv" if predicting else METRICS_NAME)
    hook = f"on_{'validation' if command == 'validate' else command}_start"
    callbacks: list[Callback] = [LambdaCallback(**{hook: end_on_sigterm})]
    callbacks += [PredictionTable(result, source)] if predicting else []
    trainer = parser.build_trainer(callbacks, logger=parser.config_init.trainer.logger or False)
    check_before_launch(trainer, model, data, command)
    folder.mkdir(parents=True, exist_ok=True)
    if predicting:  # The folder's own lock is a fit's, which may go on meanwhile.
        with owning(folder, job="predict") if trainer.is_global_zero else nullcontext():
            trainer.predict(model, datamodule=data, return_predictions=False)
        return result, source
    key = digest(weights_key(model), model.architecture, data_origin(settings))
    if not (metrics := getattr(trainer, command)(model, datamodule=data)):
        raise InputError("No batch was scored. Raise the trainer's limit on batches.")
    if trainer.is_global_zero:
        _write_scores(folder, without_secrets(checkpoint), key, metrics[0])
    return result, source


def _find_checkpoint(parser: Parser) -> str | None:
    """`ckpt_path`, else the output folder's checkpoint, else the one beside a run's config."""
    config = parser.config
    if config.random_weights:
        if config.ckpt_path:
            raise InputError("Give `ckpt_path` or `random_weights`, not both.")
        return None
    beside = [path.parent for path in reversed(parser.arguments.configs) if is_run_config(path)]
    if checkpoint := checkpoint_in([parser.folder, *beside], config.ckpt_path):
        return checkpoint
    raise InputError(
        f"There is no {parser.folder / LAST_NAME}. Give the config.yaml in a fit's folder, or a "
        "`ckpt_path`. To score an untrained model, add `random_weights=True`."
    )


def _report_conflicts(model: Model, configured: Any, parser: Parser, checkpoint: str) -> None:
    """A checkpoint's settings go with its weights. Warn if a config has others; refuse flags."""
    name = configured["class_path"].rpartition(".")[2]
    if name != type(model).__name__ and not parser.config.model_class:
        raise InputError(
            f"{checkpoint} is a {type(model).__name__}, and the config is for a {name}. Give the "
            "config that it was trained with, or name its class with `model_class`."
        )
    changes = differences(model.architecture, configured.get("init_args", {}))
    for setting, change in changes.items():
        if parser.arguments.has_flag("model", setting):
            raise InputError(f"{checkpoint} has its own settings: {change}. Leave that flag out.")
    if changes:
        rank_zero_warn(f"Using the settings in {checkpoint}: {'; '.join(changes.values())}.")


def _write_scores(
    folder: Path, checkpoint: str | None, key: str, scores: Mapping[str, float]
) -> None:
    """The other split's scores stay in the file, if they have this `key` of weights and data."""
    path, metrics = folder / METRICS_NAME, {"format": FORMAT, "checkpoint": checkpoint}
    other = "val/" if any(name.startswith("test/") for name in scores) else "test/"
    with owning(folder, wait=_WAIT, job="scores"):
        with suppress(FileNotFoundError):
            if (folder / _RECEIPT).read_bytes() == (key + content_key(path)).encode():
                earlier = read_metrics(folder).items()
                metrics |= {n: x for n, x in earlier if n.startswith(other)}
        write_json(path, metrics | {n: x if isfinite(x) else None for n, x in scores.items()})
        write_text(folder / _RECEIPT, key + content_key(path))
