"""Starting the ranks of a job that is not training, through Lightning."""

import os

from craftzoo.errors import InputError


def launch(devices: int, nodes: int, device: str | None) -> tuple[str | None, bool]:
    """Start or join the job's processes. Returns this one's device, and whether it is the first.

    Lightning runs the same command again for each further device, unless torchrun or SLURM has.
    """
    if devices * nodes == 1:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "LOCAL_RANK" in os.environ:
            raise InputError(
                "Under torchrun, give its process counts as --devices and --num_nodes."
            )
        return device, True

    import torch
    from lightning.fabric import Fabric
    from lightning.fabric.plugins.environments.lightning import LightningEnvironment
    from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
    from lightning.fabric.strategies.ddp import DDPStrategy

    accelerator = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if accelerator not in ("cpu", "cuda"):
        raise InputError(f"With several devices, --device is cpu or cuda, not {device}.")
    if accelerator == "cuda" and devices > torch.cuda.device_count():
        raise InputError(
            f"--devices {devices} is more than the {torch.cuda.device_count()} GPU(s) here. "
            "Ask for fewer, or add --device cpu."
        )
    # Lightning would leave the starting to SLURM, even where that has started only this task.
    alone = os.environ.get("SLURM_NTASKS") == "1" and not TorchElasticEnvironment.detect()
    strategy = DDPStrategy(  # Ranks exchange results, not tensors.
        process_group_backend="gloo", cluster_environment=LightningEnvironment() if alone else None
    )
    try:
        fabric = Fabric(
            accelerator=accelerator, strategy=strategy, devices=devices, num_nodes=nodes
        )
        cluster = strategy.cluster_environment
        assert cluster
        cluster.validate_settings(devices, nodes)
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"--devices {devices} and --num_nodes {nodes} do not match how this job was started. "
            f"{error}"
        ) from error
    if nodes > 1 and isinstance(cluster, LightningEnvironment) and "MASTER_PORT" not in os.environ:
        raise InputError(
            f"--num_nodes {nodes} would wait for nodes that cannot find this one. Start the "
            "command on each with torchrun or srun."
        )
    fabric.launch()
    return str(fabric.device), fabric.is_global_zero
