"""Playing tasks during training."""

from collections.abc import Sequence

import torch
from lightning import Callback, LightningModule, Trainer

from craftzoo.agents.policy import PolicyAgent, check_fit, check_prompted
from craftzoo.agents.prompts import Prompt, goal_kind
from craftzoo.agents.rollout import rollout
from craftzoo.errors import InputError
from craftzoo.evaluation.clips import policy_prompts
from craftzoo.worlds.tasks import load_task
from craftzoo.worlds.world import world_seeds
from craftzoo.zoo.layers.modes import eval_mode
from craftzoo.zoo.policy import Policy

__all__ = ["Rollouts"]


class Rollouts(Callback):
    """Plays tasks with the current weights, in the same worlds every time.

    It logs `rollout/TASK/success_rate`, `rollout/TASK/count` (the task's event per episode) and
    `rollout/success_rate`, the mean over tasks. A Gymnasium task also logs
    `rollout/TASK/best_reward`. Ranks share the episodes, and all log the totals.

    Args:
        tasks: Names of tasks, or their YAML files.
        episodes: How many of each task, over all ranks.
        every_n_epochs: How often to play.
        prompts: For a policy that takes a goal: a folder from `craftzoo record` that it is not
            trained on, from which each task gets clips of its event. A video serves every task.
            By default, a policy that reads text is given each task's own, and any other gets
            clips of the demonstrator doing each task in other worlds.
        seed: Chooses the worlds, the clips and the sampled actions.
    """

    def __init__(
        self,
        tasks: Sequence[str],
        *,
        episodes: int = 16,
        every_n_epochs: int = 1,
        prompts: str | None = None,
        seed: int = 0,
    ) -> None:
        if isinstance(tasks, str) or not tasks:
            raise InputError("Rollouts needs a list of tasks, such as [crafter/collect_wood].")
        if every_n_epochs < 1:
            raise InputError(f"`every_n_epochs` must be 1 or more, not {every_n_epochs}.")
        world_seeds("play", seed, episodes)  # Refuses bad values now, not after an epoch.
        self.tasks = [load_task(task) for task in tasks]
        self.episodes, self.every_n_epochs = episodes, every_n_epochs
        self.prompts, self.seed = prompts, seed
        self._clips: list[Sequence[Prompt]] = []

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "fit":
            return
        if not isinstance(pl_module, Policy):
            raise InputError(f"Rollouts needs a craftzoo Policy, not {type(pl_module).__name__}.")
        for task in self.tasks:
            check_fit(pl_module, task)
        check_prompted(pl_module, prompted=bool(self.prompts) or pl_module.takes_goal)
        paths = [self.prompts] if self.prompts else []
        kind = goal_kind(pl_module, None, clips=bool(paths))
        self._clips = [policy_prompts(pl_module, kind, t, paths, self.seed) for t in self.tasks]
        if pl_module.takes_text:  # Find a missing MineCLIP or prior now, not after an epoch.
            PolicyAgent(pl_module, prompts=self._clips[0])

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if (trainer.current_epoch + 1) % self.every_n_epochs:
            return
        assert isinstance(pl_module, Policy)
        ours = range(trainer.global_rank, self.episodes, trainer.world_size)
        totals = torch.zeros(len(self.tasks), 3, device=pl_module.device)
        with eval_mode(pl_module), trainer.precision_plugin.forward_context():
            for row, (task, clips) in enumerate(zip(self.tasks, self._clips, strict=True)):
                agent = PolicyAgent(pl_module, prompts=clips)
                for outcome in rollout(task, agent, episodes=ours, seed=self.seed):
                    totals[row, 0] += outcome.events[task.event] > 0
                    totals[row, 1] += outcome.events[task.event]
                    totals[row, 2] += outcome.best_reward
        means = trainer.strategy.reduce(totals, reduce_op="sum") / self.episodes
        metrics = {"rollout/success_rate": means[:, 0].mean()}
        for task, (rate, count, reward) in zip(self.tasks, means, strict=True):
            metrics[f"rollout/{task.name}/success_rate"] = rate
            metrics[f"rollout/{task.name}/count"] = count
            if task.gymnasium:
                metrics[f"rollout/{task.name}/best_reward"] = reward
        # Ranks already agree. The maximum changes nothing, and spares Lightning's warning.
        pl_module.log_dict(metrics, sync_dist=True, reduce_fx="max")
