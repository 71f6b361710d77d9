"""`action_space: auto`: a new model takes its heads from the shards that it is given."""

from typing import Any

from craftzoo.actions.space import AUTO
from craftzoo.datamodules.shards import Shards


def resolve_auto_space(config: Any) -> None:
    """Write the definition into a parsed config, so that `config.yaml` and checkpoints hold it."""
    root = config.get("data.init_args.root")
    if root and config.get("model.init_args.action_space") == AUTO:
        config.model.init_args.action_space = Shards(root).action_space.definition
