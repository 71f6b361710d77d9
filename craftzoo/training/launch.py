"""Starting the ranks of a job through Lightning."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from craftzoo.errors import InputError

if TYPE_CHECKING:
    from lightning.fabric.plugins.environments.cluster_environment import ClusterEnvironment

_GLOO_UNCONNECTED = re.compile(
    r"connectFullMesh|Unable to find (address|interface) for"
    r"|gloo.*(Connection refused|Connect timeout)"
)


def launch(devices: int, nodes: int, device: str | None) -> tuple[str | None, bool]:
    """Start or join the job's processes. Returns this one's device, and whether it is the first.

    Lightning runs the same command again for each further device, unless torchrun or SLURM has.
    """
    if devices * nodes == 1:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "LOCAL_RANK" in os.environ:
            raise InputError(
                "Under torchrun, give its process counts as `devices` and `num_nodes`."
            )
        return device, True

    import torch
    from lightning.fabric import Fabric
    from lightning.fabric.strategies.ddp import DDPStrategy

    accelerator = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if accelerator not in ("cpu", "cuda"):
        raise InputError(f"With several devices, `device` is cpu or cuda, not {device}.")
    if accelerator == "cuda" and devices > torch.cuda.device_count():
        raise InputError(
            f"`devices={devices}` is more than the {torch.cuda.device_count()} GPU(s) here. "
            "Ask for fewer, or add `device=cpu`."
        )
    strategy = DDPStrategy(  # Ranks exchange results, not tensors.
        process_group_backend="gloo", cluster_environment=own_launcher()
    )
    with _matching_the_job(devices, nodes, ""):
        fabric = Fabric(
            accelerator=accelerator, strategy=strategy, devices=devices, num_nodes=nodes
        )
    assert strategy.cluster_environment
    check_cluster(strategy.cluster_environment, devices, nodes)
    with explaining_gloo():
        fabric.launch()
    return str(fabric.device), fabric.is_global_zero


def own_launcher() -> "ClusterEnvironment | None":
    """What starts the ranks in a SLURM job of one task. None in any other job.

    Lightning would leave the starting to SLURM there, and so run on one device.
    """
    from lightning.fabric.plugins.environments.lightning import LightningEnvironment
    from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment

    alone = os.environ.get("SLURM_NTASKS") == "1" and not TorchElasticEnvironment.detect()
    return LightningEnvironment() if alone else None


def check_cluster(
    cluster: "ClusterEnvironment", devices: int, nodes: int, prefix: str = ""
) -> None:
    """Refuse counts that this job cannot start. `prefix` comes before the options' names."""
    from lightning.fabric.plugins.environments.lightning import LightningEnvironment

    with _matching_the_job(devices, nodes, prefix):
        cluster.validate_settings(devices, nodes)
    if nodes > 1 and isinstance(cluster, LightningEnvironment) and "MASTER_PORT" not in os.environ:
        raise InputError(
            f"`{prefix}num_nodes={nodes}` would wait for nodes that cannot find this one. Start "
            "the command on each with torchrun or srun."
        )


@contextmanager
def explaining_gloo() -> Iterator[None]:
    """Name the way out when Gloo cannot connect the ranks."""
    try:
        yield
    except RuntimeError as error:
        if not _GLOO_UNCONNECTED.search(str(error)):
            raise
        raise InputError(
            f"The ranks cannot connect to each other ({str(error).splitlines()[0]}). On every "
            "node, set GLOO_SOCKET_IFNAME to the network interface that reaches the others, such "
            "as eth0. `ip address` lists the interfaces."
        ) from error


@contextmanager
def _matching_the_job(devices: int, nodes: int, prefix: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"`{prefix}devices={devices}` and `{prefix}num_nodes={nodes}` do not match how this "
            f"job was started. {error}"
        ) from error
