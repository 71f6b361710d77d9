"""From a command line to a config: LightningCLI, with named configs and our own checkpoints."""

import json
import re
import sys
import warnings
from argparse import ArgumentError
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import yaml
from lightning import Callback, LightningDataModule, Trainer
from lightning.fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from craftzoo.checkpoints.loading import load
from craftzoo.checkpoints.native import LAST_NAME
from craftzoo.errors import InputError
from craftzoo.io.config_files import config_name, find_config, shipped_configs
from craftzoo.io.yaml_files import read_yaml
from craftzoo.training.auto_space import resolve_auto_space
from craftzoo.training.config_errors import check_shape, explain, refusing
from craftzoo.training.launch import check_cluster, own_launcher
from craftzoo.training.progress import ProgressLines
from craftzoo.training.run_folder import note_if_moved, run_folder
from craftzoo.training.sizes import check_sizes
from craftzoo.training.usage import configs_note, own_options
from craftzoo.zoo.model import Model

_TRAINER_DEFAULTS = {
    "use_distributed_sampler": False,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}


@dataclass(frozen=True)
class Arguments:
    """A command line, split into the `--config` files and the flags that override them."""

    configs: list[Path]
    flags: list[str]

    @classmethod
    def split(cls, argv: list[str]) -> "Arguments":
        configs, flags = [], []
        words = iter(argv)
        for word in words:
            option, equals, value = word.partition("=")
            if option in ("--config", "-c"):
                configs.append(find_config(value if equals else next(words, ""), "model"))
            else:
                flags.append(word)
        return cls(configs, flags)

    def value(self, option: str) -> str | None:
        """What the flags give `option`, before they are parsed."""
        found = None
        for word, following in zip(self.flags, [*self.flags[1:], None], strict=False):
            if word == option or word.startswith(f"{option}="):
                found = following if word == option else word.partition("=")[2]
        return None if found == "null" else found

    def sets_model(self, setting: str) -> bool:
        """Whether a flag, rather than a file, gives the model `setting`."""
        paths = (word.partition("=")[0].replace(".init_args", "").split(".") for word in self.flags)
        return any(path[:2] == ["--model", setting] for path in paths)


class _ReadingParser(LightningArgumentParser):
    """Reads a `--config` as all our YAML is read. Files that it names are still found beside it."""

    def parse_path(self, path: Any, *args: Any, **options: Any) -> Any:
        file = Path(path).absolute()
        config = read_yaml(file)
        if config.get("trainer", {}) is None:  # All of its lines are comments.
            del config["trainer"]
        text = yaml.safe_dump(config, sort_keys=False, default_style='"')
        with chdir(file.parent):
            return self.parse_string(text, file.name, *args, **options)


class Parser(LightningCLI):
    """Parses, and sets the seed. It builds nothing until asked, and runs nothing.

    LightningCLI's subcommands are not used: given `--ckpt_path`, they import whatever class the
    file names, and let its settings replace the user's without a word.
    """

    def __init__(self, command: str, description: str, arguments: Arguments) -> None:
        self.command, self.arguments = command, arguments
        self._loaded: tuple[str, Model] | None = None
        if not (arguments.configs or arguments.value("--data") or _asks_for_help(arguments)):
            raise InputError(
                "Give a --config: a YAML file, such as the config.yaml of a fit, or one of "
                f"{', '.join(shipped_configs('model'))}."
            )
        configs = {path: read_yaml(path) for path in arguments.configs}
        args = [*self._first_arguments(arguments, configs), *arguments.flags]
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
                    parser_class=_ReadingParser,
                    args=args,
                    run=False,
                    auto_configure_optimizers=False,
                    load_from_checkpoint_support=False,
                )
        except ArgumentError as error:
            raise InputError(explain(error, self.parser, configs)) from error

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for flag, kind, default, metavar, text in own_options(self.command):
            parser.add_argument(flag, type=kind, default=default, metavar=metavar, help=text)

    def instantiate_classes(self) -> None:
        """Wait for `build_parts`, and give the run a folder of its own."""
        if not self.config.trainer.default_root_dir:
            first = self.arguments.configs[0] if self.arguments.configs else Path("fit")
            self.config.trainer.default_root_dir = f"runs/{config_name(first).replace('/', '-')}"
        if "://" in str(self.config.trainer.default_root_dir):
            raise InputError("--trainer.default_root_dir must be a folder on this machine.")
        self.folder = Path(self.config.trainer.default_root_dir).expanduser()
        resolve_auto_space(self.config)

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
        given = options["callbacks"] or []
        callbacks = [*(given if isinstance(given, list) else [given]), *callbacks]
        has_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
        if not (has_bar or sys.stdout.isatty() or options["enable_progress_bar"] is False):
            callbacks.append(ProgressLines())
        options["callbacks"] = callbacks
        options["plugins"] = _with_launcher(options)
        with refusing("The trainer's settings"):
            trainer = Trainer(**options)
        if cluster := getattr(trainer.strategy, "cluster_environment", None):
            check_cluster(cluster, trainer.num_devices, trainer.num_nodes, prefix="trainer.")
        return trainer

    def find_checkpoint(self) -> str | None:
        """What to score: `--ckpt_path`, else the run folder's, else the one beside a config."""
        folders = [self.folder, *filter(None, map(run_folder, reversed(self.arguments.configs)))]
        found = (str(path) for folder in folders if (path := folder / LAST_NAME).exists())
        return self.config.ckpt_path or next(found, None)

    def load(self, checkpoint: str) -> Model:
        if self._loaded and self._loaded[0] == checkpoint:
            loaded, self._loaded = self._loaded[1], None
            return loaded
        model: Model = load(checkpoint, model_file=self.config.model_file)
        return model

    def _first_arguments(self, arguments: Arguments, configs: dict[Path, Any]) -> list[str]:
        """The configs, after the checkpoint's model if nothing else names one."""
        sections = [_sections(path, configs[path]) for path in arguments.configs]
        owners = [
            path
            for path, found in zip(arguments.configs, sections, strict=True)
            if found.get("trainer.callbacks")
        ]
        if owners and (len(owners) > 1 or arguments.value("--trainer.callbacks")):
            warnings.warn(
                f"The callbacks of {owners[0]} are replaced by later ones. To add to them, write "
                "`callbacks+`.",
                stacklevel=1,
            )
        first, folder = [], arguments.value("--trainer.default_root_dir")
        own_folder = None
        for path, found in zip(arguments.configs, sections, strict=True):
            first.append(f"--config={path}")
            if not folder and (own := run_folder(path)):
                first.append(f"--trainer.default_root_dir={own}")
                own_folder = str(own)
                note_if_moved(path, found.get("trainer.default_root_dir"))
        folder = folder or own_folder
        last = str(Path(folder, LAST_NAME)) if folder and Path(folder, LAST_NAME).exists() else None
        checkpoint = arguments.value("--ckpt_path") or last or arguments.value("--init_from")
        named = arguments.value("--model") or any("model.class_path" in found for found in sections)
        if named or not checkpoint:
            return first
        model_file = None if checkpoint == last else arguments.value("--model_file")
        loaded = load(checkpoint, model_file=model_file)
        self._loaded = checkpoint, loaded
        name = f"{type(loaded).__module__}.{type(loaded).__name__}"
        model = {"class_path": name, "init_args": loaded.hparams}
        return [f"--model={json.dumps(model)}", *first]


def _with_launcher(options: dict[str, Any]) -> list[Any]:
    """The Trainer's plugins. On one device SLURM's stays, because it requeues the job."""
    given = options["plugins"] or []
    plugins = given if isinstance(given, list) else [given]
    devices = torch.cuda.device_count() if options["devices"] == "auto" else options["devices"]
    chosen = (*plugins, getattr(options["strategy"], "cluster_environment", None))
    if str(devices) in ("0", "1") or any(isinstance(one, ClusterEnvironment) for one in chosen):
        return plugins
    return [*plugins, launcher] if (launcher := own_launcher()) else plugins


def _sections(path: Path, config: dict[str, Any]) -> dict[str, Any]:
    """A config's entries, two levels deep, under dotted names."""
    if "stages" in config:
        raise InputError(f"{path} is a pipeline of stages. Give it to `craftzoo run`.")
    check_shape(config, path)
    found = dict(config)
    for name, section in config.items():
        if isinstance(section, dict):
            found |= {f"{name}.{key}": value for key, value in section.items()}
        elif isinstance(section, str):
            found[f"{name}.class_path"] = section
    return found


def _asks_for_help(arguments: Arguments) -> bool:
    return any(re.match(r"-h$|--(\S+\.)?help|--print_", word) for word in arguments.flags)
