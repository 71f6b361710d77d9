"""Making an item at the crafting table, given only its name."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from craftzoo.agents.language import LanguageModel
from craftzoo.agents.recipe_answers import ask_recipes
from craftzoo.errors import InputError
from craftzoo.evaluation.playing.players import Request, make_agent
from craftzoo.pipelines.play import check_numbers, play_out
from craftzoo.progress import Progress, silent
from craftzoo.suggestions import check_keys
from craftzoo.worlds.crafting.expansion import Cookbook, expand, raw_materials
from craftzoo.worlds.crafting.instructions import placing
from craftzoo.worlds.crafting.items import stack_limit
from craftzoo.worlds.crafting.judge import STEPS_PER_DRAG, SUCCESS
from craftzoo.worlds.crafting.orders import Order
from craftzoo.worlds.crafting.recipes import recipes_for
from craftzoo.worlds.crafting.slots import INVENTORY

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
        episodes: How many times to try, each with the items in other slots.
        seed: Chooses the slots, and the sampled actions.
        videos: How many episodes to save as video, counted from the first.
        device: Where the policy runs, as PyTorch names it.
        progress: Told of each step.
    """
    check_numbers(episodes=episodes, seed=seed, videos=videos)
    check_keys([agent], ("policy", "demonstrator"), noun="agent")
    task = order(item, count=count, inventory=inventory, language_model=language_model)
    if agent == "policy":
        checkpoint = checkpoint or CHECKPOINT
    options = {"checkpoint": checkpoint} if checkpoint else {}
    player, told = make_agent(agent, Request(task=task, seed=seed, device=device, options=options))
    settings = {
        "recipes": language_model.name if language_model else "minecraft-data",
        "agent": agent,
        "checkpoint": checkpoint and str(checkpoint),
        **told,
    }
    return play_out(
        task,
        player,
        Path(out).expanduser(),
        settings,
        episodes=episodes,
        seed=seed,
        videos=videos,
        progress=progress,
    )


def order(
    item: str,
    *,
    count: int = 1,
    inventory: Mapping[str, int] | None = None,
    language_model: LanguageModel | None = None,
) -> Order:
    """The task of making an item. A language model is asked once for each recipe."""
    item = plain_name(item)
    cookbook: Cookbook = recipes_for
    if language_model:
        cookbook = cache(partial(ask_recipes, language_model))
    if inventory is None:
        inventory = raw_materials(item, count=count, cookbook=cookbook)
    crafts = expand(item, inventory, count=count, cookbook=cookbook)
    if count > (most := (len(INVENTORY) - 1) * stack_limit(item)):
        raise InputError(f"The inventory has room to make {most} {item}, not {count}. Make fewer.")
    return Order(
        name=f"craft/{item}",
        world="crafting",
        event=SUCCESS,
        steps=STEPS_PER_DRAG * sum(len(placing(craft.grid)) + 1 for craft in crafts),
        start={"inventory": dict(inventory)},
        description=f"Make {count} {item}.",
        crafts=crafts,
    )


def plain_name(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split()).removeprefix("minecraft:")
