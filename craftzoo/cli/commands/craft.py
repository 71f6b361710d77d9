"""Make an item at the crafting table from its name alone, and save the video.

Nested recipes are expanded in order, and a learnt policy carries out each from the pixels. The
exit status is 1 if no episode made the item.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter

from craftzoo.cli.console import progress_bars
from craftzoo.cli.language import add_language, keywords_with_language
from craftzoo.cli.options import positive_int
from craftzoo.cli.playing import add_policy, add_run, print_outputs


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("item", metavar="ITEM", help="a name such as wooden_pickaxe")
    add_run(parser, episodes=1)
    add("--count", type=positive_int, default=1, metavar="N", help="how many to make (default: 1)")
    add(
        "--inventory",
        type=_stack,
        nargs="+",
        action="extend",
        metavar="ITEM=N",
        help="what to start with (default: just enough raw materials)",
    )
    add_policy(parser, "a crafting policy (default: crafting-task5)")
    add(
        "--agent",
        choices=("policy", "demonstrator"),
        default="policy",
        help="who crafts (default: policy)",
    )
    add_language(parser, "gives the recipes, in place of the game's data")
    add("--videos", type=int, default=4, metavar="N", help="episodes to save as video (default: 4)")


def run(args: Namespace) -> int:
    from craftzoo.pipelines.craft import craft
    from craftzoo.worlds.crafting.craft_task import plain_name
    from craftzoo.worlds.crafting.expansion import in_words
    from craftzoo.worlds.crafting.scoring import FAILURES

    inventory: Counter[str] = Counter()
    for item, count in args.inventory or ():
        inventory[plain_name(item)] += count
    options = keywords_with_language(args)
    options["inventory"] = inventory or None
    with progress_bars() as progress:
        metrics = craft(**options, progress=progress)
    task, outcomes = metrics["settings"]["task"], metrics["outcomes"]
    items = [made.item for made in task["crafts"]]
    chain = ", ".join(item + f" ({n} times)" * (n > 1) for item, n in Counter(items).items())
    print(f"From {in_words(task['start']['inventory'])}: {chain}")
    failures = Counter(
        f"{cause} at {items[len(outcome['notes']['instructions']) - 1]}"
        for outcome in outcomes
        for cause in FAILURES
        if outcome["events"][cause]
    )
    made = sum(outcome["success_step"] is not None for outcome in outcomes)
    print(f"Made in {made} of {len(outcomes)} episodes")
    for failure, times in failures.most_common():
        print(f"  {failure}: {times}")
    if not made and args.agent == "policy":
        print("Try more --episodes, or --agent demonstrator, which works with any item.")
    print_outputs(args)
    return int(not made)


def _stack(text: str) -> tuple[str, int]:
    item, equals, count = text.partition("=")
    if item.isdecimal() or (equals and not count.isdecimal()):
        raise ArgumentTypeError(f"expected an item and a count, such as oak_log=2, not {text!r}")
    return item, int(count or 1)
