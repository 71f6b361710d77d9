"""Making an item at the crafting table, given only its name."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from craftzoo.agents.language import LanguageModel
from craftzoo.agents.recipe_answers import ask_recipes
from craftzoo.evaluation.players import make_player
from craftzoo.evaluation.playing import check_numbers, play_to_folder
from craftzoo.progress import Progress, silent
from craftzoo.suggestions import check_keys
from craftzoo.worlds.crafting.craft_task import craft_task
from craftzoo.worlds.crafting.expansion import Cookbook
from craftzoo.worlds.crafting.recipes import recipes_for

__all__ = ["craft"]

CHECKPOINT = "crafting-task5"


def craft(
    item: str,
    out: str | Path,
    *,
    count: int = 1,
    inventory: Mapping[str, int] | None = None,
    language_model: LanguageModel | None = None,
    agent: str = "policy",
    checkpoint: str | Path | None = None,
    model_class: str | type | None = None,
    episodes: int = 1,
    seed: int = 0,
    videos: int = 4,
    device: str = "cpu",
    progress: Progress = silent,
) -> dict[str, Any]:
    """Make an item, write `metrics.json` and captioned videos to `out`, and return the metrics.

    Args:
        item: Such as `wooden_pickaxe`. Case, spaces and `minecraft:` do not matter.
        out: A folder. The results of an earlier run in it are replaced.
        count: How many, at least.
        inventory: What to start with. By default, just enough raw materials.
        language_model: Gives each recipe, in place of the game's data.
        agent: `policy`, or the world's `demonstrator`.
        checkpoint: A crafting policy. By default, the bundled `crafting-task5`.
        model_class: The policy's class or class path, if it is a class of your own.
        episodes: How many times to try, each with the items in other slots.
        seed: Chooses the slots, and the sampled actions.
        videos: How many episodes to save as video, counted from the first.
        device: Where the policy runs, as PyTorch names it.
        progress: Called after each step.
    """
    check_numbers(episodes=episodes, seed=seed, videos=videos)
    check_keys([agent], ("policy", "demonstrator"), noun="agent")
    cookbook: Cookbook = recipes_for
    if language_model:
        cookbook = cache(partial(ask_recipes, language_model))  # Ask once for each recipe.
    task = craft_task(item, count=count, inventory=inventory, cookbook=cookbook)
    if agent == "policy":
        checkpoint = checkpoint or CHECKPOINT
    player, defaults = make_player(
        agent, task, seed=seed, device=device, checkpoint=checkpoint, model_class=model_class
    )
    settings = {
        "recipes": language_model.name if language_model else "minecraft-data",
        "agent": agent,
        "checkpoint": checkpoint and str(checkpoint),
        **defaults,
    }
    return play_to_folder(
        task, player, out, settings, episodes=episodes, seed=seed, videos=videos, progress=progress
    )
