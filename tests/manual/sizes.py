"""The rules that make an example small. A flag that comes later on a command line wins."""

import ast
import json

from craftzoo.io.config_files import find_config
from craftzoo.io.yaml_files import read_yaml

_TRAINER = (
    "--trainer.max_steps 2 --trainer.accumulate_grad_batches 1 --trainer.limit_val_batches 1 "
    "--trainer.limit_test_batches 1 --trainer.limit_predict_batches 1 --trainer.accelerator cpu "
    "--trainer.precision 32-true --trainer.num_nodes 1 --data.batch_size 2 --data.num_workers 0"
)
_FLAGS = {
    "record": "--episodes 8 --workers 1",
    "pack": "--workers 1",
    "play": "--episodes 1 --device cpu",
    "craft": "--episodes 1 --device cpu",
    "matrix": "--episodes 1",
    "trial": "--groups 1 --episodes 1",
    **dict.fromkeys(("segment", "label", "embed"), "--device cpu --num_nodes 1"),
    **dict.fromkeys(("fit", "validate", "test", "predict"), _TRAINER),
}
_ARGUMENTS = {"episodes": 1, "max_steps": 2}

# A config of a published size gets that of the conformance cases, which stand in for the weights.
_PUBLISHED_WIDTH = 1024
_TINY = {"width": 64, "heads": 4, "blocks": 2, "window": 12}
_TINY_IMPALA = {"kind": "impala", "size": [32, 32], "channels": [16, 32, 32]}


def value_of(flag, words):
    return words[words.index(flag) + 1] if flag in words else None


def asks_for_ranks(words):
    return any(
        value_of(flag, words) not in (None, "1") for flag in ("--devices", "--trainer.devices")
    )


def smaller(words, ranks=1):
    """A `craftzoo` command with few steps and episodes, on that many CPU `ranks`."""
    command = words[0]
    flags = _FLAGS.get(command, "").split()
    if "--trainer.max_steps" in flags:
        flags += ["--trainer.devices", str(ranks), *_tiny_model(words)]
    elif "--devices" in words:
        flags += ["--devices", str(ranks)]
    elif command == "run":
        flags += _one_turn_of_each_loop(words)
    return [*words, *flags]


def _tiny_model(words):
    config = value_of("--config", words)
    model = read_yaml(find_config(config, "model")).get("model", {}) if config else {}
    settings = model.get("init_args", {})
    if settings.get("width", 0) < _PUBLISHED_WIDTH or settings["encoder"]["kind"] != "impala":
        return []
    tiny = _TINY | {"encoder": _TINY_IMPALA}
    return [f"--model.{name}={json.dumps(value)}" for name, value in tiny.items()]


def _one_turn_of_each_loop(words):
    config = read_yaml(find_config(words[1], "stages"))
    given = {word.partition("=")[0] for word in words if "=" in word}
    looped = sorted(set(_looped_over(config["stages"])) - given)
    return [f"--set={name}={next(iter(config['values'][name]))}" for name in looped]


def _looped_over(stages):
    for key, body in stages.items():
        if isinstance(body, dict):
            yield key.split()[-1]
            yield from _looped_over(body)


def smaller_python(tree):
    """Lower, in place, the keyword arguments that say how long a call takes."""
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg in _ARGUMENTS:
            node.value = ast.copy_location(ast.Constant(_ARGUMENTS[node.arg]), node.value)
    return tree
