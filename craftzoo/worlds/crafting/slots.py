"""Where the 46 slots are. Positions are in GUI pixels, which are the screen's at GUI scale 1."""

WIDTH, HEIGHT = 640, 360
DEGREES_PER_PIXEL = 0.15
"""The camera motion that moves the cursor by one GUI pixel."""

INVENTORY = range(36)
"""The hotbar, then the three rows above it from the top."""
GRID = range(36, 45)
OUTPUT = 45
SLOTS = 46
PADDING = 46

CELL = 18
"""The side of a slot: a well of 16 pixels inside a bevel. All of it takes clicks."""
PANEL = (232, 97, 176, 166)
"""Left, top, width and height."""
_MARGIN = 5  # screen pixels; the cursor stays this far inside, so that it can always be seen

Point = tuple[float, float]

_CENTRES = (
    *((248 + CELL * column, 247) for column in range(9)),
    *((248 + CELL * column, 189 + CELL * row) for row in range(3) for column in range(9)),
    *((270 + CELL * column, 122 + CELL * row) for row in range(3) for column in range(3)),
    (364, 140),
)
_SLOT_AT = {
    (x + right, y + down): slot
    for slot, (x, y) in enumerate(_CENTRES)
    for right in range(-CELL // 2, CELL // 2)
    for down in range(-CELL // 2, CELL // 2)
}


def centre(slot: int) -> tuple[int, int]:
    return _CENTRES[slot]


def slot_at(x: float, y: float) -> int | None:
    return _SLOT_AT.get((int(x), int(y)))


def on_panel(x: float, y: float) -> bool:
    left, top, width, height = PANEL
    return left <= x < left + width and top <= y < top + height


def to_screen(x: float, y: float, scale: float) -> Point:
    """A larger GUI grows about the middle of the frame."""
    return WIDTH / 2 + scale * (x - WIDTH / 2), HEIGHT / 2 + scale * (y - HEIGHT / 2)


def in_window(x: float, y: float, scale: int) -> Point:
    """The nearest position that the cursor can have."""
    left, top = to_screen(_MARGIN, _MARGIN, 1 / scale)
    return min(max(x, left), WIDTH - left), min(max(y, top), HEIGHT - top)
