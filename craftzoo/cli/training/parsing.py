"""From a command line to a config: LightningCLI, with named configs and our own checkpoints."""

import json
import re
import sys
import warnings
from argparse import ArgumentError
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from lightning import Callback, LightningDataModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from craftzoo.checkpoints.loading import load
from craftzoo.checkpoints.tensors import BUILD_ERRORS
from craftzoo.cli.config_files import config_name, find_config, read_config, shipped_configs
from craftzoo.cli.training.progress import ProgressLines
from craftzoo.errors import InputError
from craftzoo.zoo.model import Model

LAST_NAME = "last.ckpt"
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
        args = [*self._first_arguments(arguments), *arguments.flags]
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
                        "epilog": f"Configs: {', '.join(shipped_configs('model'))}.",
                        "exit_on_error": False,
                    },
                    args=args,
                    run=False,
                    auto_configure_optimizers=False,
                    load_from_checkpoint_support=False,
                )
        except ArgumentError as error:
            raise InputError(f"{_explain(error)}. See `craftzoo {command} --help`.") from error

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        def add(option: str, kind: Any, default: object, text: str) -> None:
            parser.add_argument(option, type=kind, default=default, help=text)

        last = "By default, last.ckpt in --trainer.default_root_dir."
        if self.command == "fit":
            add("--ckpt_path", str | None, None, f"A .ckpt to resume from. {last}")
            add("--init_from", str | None, None, "Any checkpoint, whose weights start a new fit.")
            add("--checkpoint_seconds", float, 30.0, "The time between saves of last.ckpt.")
            add("--core_minutes", float | None, None, "End after this much processor time.")
        else:
            add("--ckpt_path", str | None, None, f"Any checkpoint. {last}")
            # So that the config.yaml of a fit serves the other commands too.
            add("--init_from", str | None, None, "Used only by fit.")
            add("--checkpoint_seconds", float, 30.0, "Used only by fit.")
            add("--core_minutes", float | None, None, "Used only by fit.")
        for role in ("mineclip", "prior"):
            add(f"--{role}", str | None, None, f"STEVE-1's {role}, for fit to keep in last.ckpt.")
        add("--model_file", str | None, None, "OpenAI's .model file, for its .weights.")

    def instantiate_classes(self) -> None:
        """Wait for `build_parts`, and give the run a folder of its own."""
        if not self.config.trainer.default_root_dir:
            first = self.arguments.configs[0] if self.arguments.configs else Path("fit")
            self.config.trainer.default_root_dir = f"runs/{config_name(first).replace('/', '-')}"
        if "://" in str(self.config.trainer.default_root_dir):
            raise InputError("--trainer.default_root_dir must be a folder on this machine.")
        self.folder = Path(self.config.trainer.default_root_dir).expanduser()

    def settings(self) -> dict[str, Any]:
        """The whole config as plain values, with every default."""
        with _refusing("The config"):
            return dict(yaml.safe_load(self.parser.dump(self.config, skip_none=False)))

    def build_parts(self, model: Model | None = None) -> tuple[Model, LightningDataModule]:
        """The datamodule, and the configured model unless one is given."""
        config = self.config.clone()
        if model is not None:
            config.model = None
        with _refusing("The config"):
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
        with _refusing("The trainer's settings"):
            return Trainer(**options)

    def load(self, checkpoint: str) -> Model:
        if self._loaded and self._loaded[0] == checkpoint:
            loaded, self._loaded = self._loaded[1], None
            return loaded
        model: Model = load(checkpoint, model_file=self.config.model_file)
        return model

    def _first_arguments(self, arguments: Arguments) -> list[str]:
        """The configs, after the checkpoint's model if nothing else names one."""
        sections = [_sections(path) for path in arguments.configs]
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
        first = [f"--config={path}" for path in arguments.configs]
        folder = arguments.value("--trainer.default_root_dir")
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


def _sections(path: Path) -> dict[str, Any]:
    """A config's entries, two levels deep, under dotted names."""
    config = read_config(path)
    if "stages" in config:
        raise InputError(f"{path} is a pipeline of stages. Give it to `craftzoo run`.")
    found = dict(config)
    for name, section in config.items():
        if isinstance(section, dict):
            found |= {f"{name}.{key}": value for key, value in section.items()}
        elif isinstance(section, str):
            found[f"{name}.class_path"] = section
    return found


def _asks_for_help(arguments: Arguments) -> bool:
    return any(re.match(r"-h$|--(\S+\.)?help|--print_", word) for word in arguments.flags)


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*BUILD_ERRORS, MisconfigurationException, ImportError, yaml.YAMLError) as error:
        raise InputError(f"{what} cannot be used: {_explain(error)}.") from error


def _explain(error: Exception) -> str:
    """The cause alone, without jsonargparse's account of every type that it tried."""
    message = " ".join(str(error).split())
    section = re.match(r'Parser key "([\w.]+)"', message)
    if missing := re.search(r"arguments are required: (\w+)", message):
        return f"Give {f'--{section[1]}.' if section else '--'}{missing[1]}"
    if "<Interval." in message:
        return "Lightning's Timer cannot be saved in a config. Use --trainer.max_time"
    cause = re.search(
        r"Problem with given class_path '(.+?)': (.+?)(?: - | Given value|$)", message
    )
    text = f"{cause[1]}: {cause[2]}" if cause else message
    return re.sub(r'Parser key "([\w.]+)"', r"\1", text).rstrip(".")
