"""From a command line to a config: LightningCLI, with named configs and our own checkpoints."""

import json
import re
import sys
import warnings
from argparse import ArgumentError
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import torch
import yaml
from lightning import Callback, LightningDataModule, Trainer
from lightning.fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from craftzoo.actions.space import AUTO
from craftzoo.checkpoints.families import FAMILIES, ModelClassNeeded, find_model_class
from craftzoo.checkpoints.loading import load
from craftzoo.datamodules.shards import Shards
from craftzoo.errors import InputError
from craftzoo.io.config_files import config_name, shipped_configs
from craftzoo.io.urls import without_secrets
from craftzoo.io.yaml_files import read_yaml
from craftzoo.plugins import registered, search_current_folder
from craftzoo.training.arguments import Arguments
from craftzoo.training.config_errors import accepted_settings, explain, refusing
from craftzoo.training.launch import check_cluster, own_launcher
from craftzoo.training.progress import ProgressLines
from craftzoo.training.run_folder import checkpoint_in, following_moved_runs
from craftzoo.training.sizes import check_sizes
from craftzoo.training.usage import configs_note, own_options
from craftzoo.zoo.layers.encoders import NO_FRAMES
from craftzoo.zoo.model import Model

_TRAINER_DEFAULTS = {
    "use_distributed_sampler": False,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}


class _ConfigParser(LightningArgumentParser):
    """Reads a `--config` as craftzoo reads all YAML, and prints one without passwords."""

    def parse_path(self, path: Any, *args: Any, **options: Any) -> Any:
        file = Path(path).absolute()
        config = read_yaml(file)
        if config.get("trainer", {}) is None:  # All of its lines are comments.
            del config["trainer"]
        text = yaml.safe_dump(config, sort_keys=False, default_style='"')
        with chdir(file.parent):  # The files that a config names are beside it.
            return self.parse_string(text, file.name, *args, **options)

    def dump(self, *args: Any, **options: Any) -> str:
        text: str = super().dump(*args, **options)
        return without_secrets(text) if hasattr(self, "print_config") else text


class Parser(LightningCLI):
    """Parses the arguments and sets the seed. It builds nothing until asked, and runs nothing.

    LightningCLI's subcommands are not used. Given `--ckpt_path`, they import whatever class the
    file names, and silently replace the user's settings with the file's.

    Attributes:
        folder: Where the results go.
    """

    def __init__(self, command: str, description: str, arguments: Arguments) -> None:
        search_current_folder()
        self.command = command
        self.arguments = arguments = following_moved_runs(arguments, fitting=command == "fit")
        self._loaded: dict[str, Model] = {}
        _warn_of_replaced_callbacks(arguments)
        configs = (f"--config={path}" for path in arguments.configs)
        args = [*self._implied_classes(), *configs, *_with_model_paths(arguments.flags)]
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "LightningCLI's args parameter")
                super().__init__(
                    Model,
                    LightningDataModule,
                    subclass_mode_model=True,
                    subclass_mode_data=True,
                    save_config_callback=None,
                    seed_everything_default=0,
                    trainer_defaults=_TRAINER_DEFAULTS,
                    parser_kwargs={
                        "prog": f"craftzoo {command}",
                        "description": description,
                        "epilog": configs_note(),
                        "exit_on_error": False,
                    },
                    parser_class=_ConfigParser,
                    args=args,
                    run=False,
                    load_from_checkpoint_support=False,
                )
        except ArgumentError as error:
            raise InputError(explain(error, self.parser, arguments.contents)) from error

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for flag, kind, default, metavar, text in own_options(self.command):
            parser.add_argument(flag, type=kind, default=default, metavar=metavar, help=text)

    def instantiate_classes(self) -> None:
        """Only complete the config. `build_parts` and `build_trainer` do the building."""
        if not self.config.trainer.default_root_dir:
            first = self.arguments.configs[0] if self.arguments.configs else Path("fit")
            self.config.trainer.default_root_dir = f"runs/{config_name(first).replace('/', '-')}"
        if "://" in str(self.config.trainer.default_root_dir):
            raise InputError("`trainer.default_root_dir` must be a folder on this machine.")
        self.folder = Path(self.config.trainer.default_root_dir).expanduser()
        resolve_auto(self.config)

    def settings(self) -> dict[str, Any]:
        """The whole config as plain values, with every default."""
        with refusing("The config"):
            return dict(yaml.safe_load(self.parser.dump(self.config, skip_none=False)))

    def build_parts(self, model: Model | None = None) -> tuple[Model, LightningDataModule]:
        """The datamodule, and the configured model unless one is given."""
        config = self.config.clone()
        if model is not None:
            config.model = None
        check_sizes(config.as_dict(), model)
        with refusing("The config"):
            self.config_init = self.parser.instantiate_classes(config)
        return self.config_init.model if model is None else model, self.config_init.data

    def build_trainer(self, callbacks: list[Callback], **overrides: Any) -> Trainer:
        """The configured Trainer, with `callbacks` after the config's own."""
        options = {**self.config_init.trainer, **overrides}
        callbacks = [*as_list(options["callbacks"]), *callbacks]
        has_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
        if not (has_bar or sys.stdout.isatty() or options["enable_progress_bar"] is False):
            callbacks.append(ProgressLines())
        options.update(callbacks=callbacks, plugins=_plugins(options))
        with refusing("The trainer's settings"):
            trainer = Trainer(**options)
        if cluster := getattr(trainer.strategy, "cluster_environment", None):
            check_cluster(cluster, trainer.num_devices, trainer.num_nodes, prefix="trainer.")
        return trainer

    def load(self, checkpoint: str) -> Model:
        """Load a checkpoint. If it holds a user's class, `model_class` or the config names that."""
        if checkpoint in self._loaded:
            return self._loaded.pop(checkpoint)
        config, model_file = self.config, self.config.model_file
        try:
            model: Model = load(checkpoint, model_class=config.model_class, model_file=model_file)
        except ModelClassNeeded:
            if config.model.class_path.startswith("craftzoo."):
                raise
            model = load(checkpoint, model_class=config.model.class_path, model_file=model_file)
        return model

    def _implied_classes(self) -> Iterator[str]:
        """Flags for what nothing names: the checkpoint's model, and the model's datamodule."""
        arguments = self.arguments
        name = arguments.class_name("model")
        if not name and (model := self._model_of_checkpoint()):
            name, accepted = model.class_path, accepted_settings(model.class_path)
            settings = {key: value for key, value in model.hparams.items() if key in accepted}
            yield f"--model={json.dumps({'class_path': name, 'init_args': settings})}"
        asks_for_help = any(re.match(r"-h$|--(\S+\.)?help|--print_", w) for w in arguments.flags)
        if not (name or arguments.configs or asks_for_help):
            raise InputError(
                "Give a `config` or a `model`. A config is a YAML file, such as the config.yaml of "
                f"a fit, or one of {', '.join(shipped_configs('model'))}."
            )
        is_class = name and re.fullmatch(r"[\w.]+", name) and not name.endswith((".yaml", ".json"))
        if name and is_class and not arguments.class_name("data"):
            yield f"--data={find_model_class(name).datamodule_class}"

    def _model_of_checkpoint(self) -> Model | None:
        value = self.arguments.value
        given, folder = value("ckpt_path"), value("trainer.default_root_dir")
        own = checkpoint_in([Path(str(folder)).expanduser()] if folder else [], given)
        if not (checkpoint := own or value("init_from")):
            return None
        model_file = None if own and not given else value("model_file")
        model: Model = load(checkpoint, model_class=value("model_class"), model_file=model_file)
        self._loaded[checkpoint] = model
        return model


def resolve_auto(config: Any) -> None:
    """Replace each `auto` by what the shards hold, so that the saved config says what was used.

    With `columns: auto`, the encoder takes the state if there is any, and frames if there are any.
    """
    if not (root := config.get("data.init_args.root")):
        return
    if config.get("model.init_args.action_space") == AUTO:
        config.model.init_args.action_space = Shards(root).action_space.definition
    encoder = config.get("model.init_args.encoder")
    state = encoder.get("state") if isinstance(encoder, dict) else None
    if isinstance(state, dict) and state.get("columns", AUTO) == AUTO:
        shards = Shards(root)
        frames = {name: value for name, value in encoder.items() if name != "state"}
        if columns := list(shards.state_names):
            frames = frames if shards.has_frames else {"kind": NO_FRAMES}
            frames["state"] = state | {"columns": columns}
        config.model.init_args.encoder = frames


def as_list(value: Any) -> list[Any]:
    """A Trainer's `callbacks`, `logger` or `plugins`, each of which may be none, one or a list."""
    return value if isinstance(value, list) else [value] if value else []


def _with_model_paths(flags: list[str]) -> Iterator[str]:
    """`flags`, with a class path in place of a model's short name, such as `groot`."""
    for before, word in zip(["", *flags], flags, strict=False):
        name = word if before == "--model" else word.partition("--model=")[2]
        path = registered("model", FAMILIES).get(name) if name else None
        yield word.removesuffix(name) + path.replace(":", ".") if path else word


def _plugins(options: dict[str, Any]) -> list[Any]:
    """The Trainer's plugins. On one device SLURM's stays, because it requeues the job."""
    plugins = as_list(options["plugins"])
    devices = torch.cuda.device_count() if options["devices"] == "auto" else options["devices"]
    chosen = (*plugins, getattr(options["strategy"], "cluster_environment", None))
    if str(devices) in ("0", "1") or any(isinstance(one, ClusterEnvironment) for one in chosen):
        return plugins
    return [*plugins, *as_list(own_launcher())]


def _warn_of_replaced_callbacks(arguments: Arguments) -> None:
    owners = [path for path in arguments.configs if arguments.in_config(path, "trainer.callbacks")]
    if owners and (len(owners) > 1 or arguments.flag("trainer.callbacks")):
        warnings.warn(
            f"The callbacks of {owners[0]} are replaced by later ones. To add to them, write "
            "`callbacks+`.",
            stacklevel=1,
        )
