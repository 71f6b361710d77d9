"""How large an input may be (docs/limits.md). Each limit is far above real use.

They stop a wrong file or a slipped digit before it takes the machine's memory or time.
"""

from craftzoo.errors import InputError

LINE_CHARACTERS = 2**24
LINES = 20_000_000  # of a text file
NESTING = 100  # lists and mappings inside one another
JSON_BYTES = 2**28  # of a list of things, such as a manifest
SETTINGS_BYTES = 2**20  # of a YAML file, even with its aliases written out, or a `.model` file

FRAME_PIXELS = 2**26  # twice 8K
FRAMES = 10_000_000  # of one recording
EPISODE_BYTES = 2**32  # of an array in a Crafter episode, unpacked
HEADS = 256  # of a game.yaml
CHOICES = 2**16  # of one head


def check_limit(what: str, value: float, limit: int, where: object = None) -> None:
    """Refuse a `value` above `limit`. `what` is a noun, such as "the number of frames"."""
    if value > limit:
        shown = f"{value:,}" if value < 10**18 else "beyond counting"
        problem = f"{what} is {shown}, and the limit is {limit:,} (docs/limits.md)."
        start = f"{where}: {problem}" if where else problem[0].upper() + problem[1:]
        raise InputError(f"{start} Check it, or make it smaller.")
