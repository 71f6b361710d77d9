"""Finding the shards that a checkpoint was fitted on, and noticing when they have changed."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lightning.pytorch.utilities import rank_zero_warn

from craftzoo.checkpoints.native import LAST_NAME, SUFFIX, read_native
from craftzoo.datamodules.fit_split import has_only_grown
from craftzoo.datamodules.manifest import MANIFEST_NAME
from craftzoo.errors import InputError
from craftzoo.io.documents import MALFORMED
from craftzoo.io.files import digest
from craftzoo.io.yaml_files import read_yaml
from craftzoo.training.arguments import Arguments
from craftzoo.training.resuming import DATA_FILES, data_origin, stored_origin
from craftzoo.training.run_folder import CONFIG_NAMES, is_run_config
from craftzoo.zoo.model import SETTINGS_KEY, stored_split


def fitted_shards(checkpoint: str, suspects: Iterable[str] = ()) -> Path | None:
    """One of `suspects`, or the `data.root` of the fit's config, if it still holds those shards.

    Only a `.ckpt` from `craftzoo fit` has their key. Of any other checkpoint, nothing is known.
    """
    path = Path(checkpoint).expanduser()
    if path.suffix != SUFFIX:
        return None
    roots = list(suspects)
    for name in CONFIG_NAMES:
        with suppress(*MALFORMED):
            roots.append(read_yaml(path.with_name(name))["data"]["init_args"]["root"])
    with suppress(*MALFORMED):
        key = read_native(path)[SETTINGS_KEY]["data.root"]
        for folder in (Path(root).expanduser() for root in roots):
            manifest = folder / MANIFEST_NAME
            if manifest.is_file() and digest(manifest.read_bytes()) == key:
                return folder
    return None


def check_fitted_data(arguments: Arguments, settings: Mapping[str, Any]) -> None:
    """Refuse a path in a run's own config that no longer leads to the data of that run.

    Shards that have only grown are accepted, with a warning. A path that a flag gives is the user's
    choice, and is not checked.
    """
    config = next(filter(is_run_config, reversed(arguments.configs)), None)
    if not (config and (last := config.with_name(LAST_NAME)).exists()):
        return
    saved = read_native(last)
    then, now = stored_origin(saved), data_origin(settings)
    for name in DATA_FILES:
        key, place = f"data.{name}", arguments.in_config(config, f"data.init_args.{name}")
        is_from_config = place and place == settings["data"].get("init_args", {}).get(name)
        if not is_from_config or arguments.has_flag("data", name) or key not in then:
            continue
        if now.get(key) == then[key]:
            continue
        if name != "root" or not has_only_grown(stored_split(saved), place):
            raise InputError(
                f"{place} does not hold the data that the fit in {config.parent} was given. It has "
                "changed, or it is a URL whose query the config does not keep. Give the data to "
                f"score with `{key}`."
            )
        rank_zero_warn(f"{place} has changed since the fit. New recordings may be scored too.")
