"""How large an input may be. Each limit is far above real use.

They stop a wrong file or a slipped digit before it takes the machine's memory or time.
"""

from craftzoo.errors import InputError

LINE_CHARACTERS = 2**24
LINES = 20_000_000  # of a text file
TEXT_CHARACTERS = 2**34  # of a text file, unpacked
NESTING = 100  # lists and mappings inside one another
JSON_BYTES = 2**28  # of a list of things, such as a manifest
SETTINGS_BYTES = 2**20  # of a YAML file, even with its aliases written out, or a `.model` file
OPCODES = 20_000  # of the pickle in a `.model` file

FRAME_PIXELS = 2**26  # twice 8K
FRAMES = 10_000_000  # of one recording
EPISODE_BYTES = 2**32  # of an array in a Crafter episode, unpacked
HEADS = 256  # of a game.yaml
CHOICES = 2**16  # of one head
STATE_COLUMNS = 4_096  # of one recording
MAGNITUDE = 10**18  # of a state or a continuous action, so that its square is a finite float32

STAGES = 5_000  # of a pipeline, with its loops written out
COMMAND_CHARACTERS = 2**24  # of all of its commands

GOALS = 256  # of a plan in a memory

WEIGHTS = 20_000_000_000  # numbers in a model
MODULES = 10_000  # in a model
DEPTH = 1_024  # `blocks` and `layers`, and the length of any list among a model's settings
WINDOW = 2**16  # steps that are seen at once
BATCH_SIZE = 2**16
BATCH_BYTES = 2**34  # of the frames in a batch
PROCESSES = 1_024  # devices or workers on one machine
SETTING = 2**26  # any other whole number among a model's settings
UNPACKING = 100  # how many times its size on disk a checkpoint may be in memory


def check_limit(what: str, value: float, limit: int, where: object = None) -> None:
    """Refuse a `value` above `limit`. `what` is a noun, such as "the number of frames"."""
    if value > limit:
        shown = f"{value:,}" if value < 10**18 else "beyond counting"
        problem = f"{what} is {shown}, and the limit is {limit:,}."
        start = f"{where}: {problem}" if where else problem[0].upper() + problem[1:]
        raise InputError(f"{start} Check it, or make it smaller.")
