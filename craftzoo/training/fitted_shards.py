"""Finding the shards that a checkpoint was fitted on."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from craftzoo.checkpoints.native import SUFFIX, read_native
from craftzoo.datamodules.manifest import MANIFEST_NAME
from craftzoo.io.documents import MALFORMED
from craftzoo.io.files import digest
from craftzoo.io.yaml_files import read_yaml
from craftzoo.training.run_folder import CONFIG_NAMES
from craftzoo.zoo.model import SETTINGS_KEY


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
