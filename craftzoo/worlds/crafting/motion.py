"""How the demonstrators move the cursor. Each path yields steps, and sees where they led."""

import math
from collections.abc import Iterator
from random import Random

from craftzoo.worlds.crafting.mouse import Mouse
from craftzoo.worlds.crafting.slots import HEIGHT, WIDTH, Point, centre

Path = Iterator[Point]
"""Steps to the right and down, in GUI pixels."""

STILL = (0.0, 0.0)
_MISS = 3.0  # the deviation of an aim from its slot's centre, and also its limit
_ARRIVED = 0.5


def aim_at(slot: int, random: Random) -> Point:
    x, y = centre(slot)
    right, down = random.gauss(0, _MISS), random.gauss(0, _MISS)
    return (x + right, y + down) if max(abs(right), abs(down)) <= _MISS else (x, y)


def jump(mouse: Mouse, random: Random) -> Path:
    """What a random drag nearly always starts with: two steps to somewhere about the middle."""
    if random.random() < 0.99:
        x, y = random.gauss(WIDTH / 2, 80), random.gauss(HEIGHT / 2, 45)
        yield from [((x - mouse.position[0]) / 2, (y - mouse.position[1]) / 2)] * 2


def hesitate(random: Random) -> Path:
    """What usually comes before an ingredient: up to four steps of rest, or of jitter."""
    if random.random() < 0.75:
        reach = random.choice((0, 50))
        for _ in range(random.randint(1, 4)):
            yield random.uniform(-reach, reach), random.uniform(-reach, reach)


def home_in(mouse: Mouse, aim: Point, random: Random) -> Path:
    """A random drag's move. It slows as it nears, bows down and right, and may overshoot."""
    while True:
        right, down = aim[0] - mouse.position[0], aim[1] - mouse.position[1]
        if max(abs(right), abs(down)) <= _ARRIVED:
            return
        distance = math.hypot(right, down)
        bow = random.gauss(0, distance / 2), random.gauss(0, distance / 2)
        if min(bow) > 0:
            right, down = right + bow[0], down + bow[1]
            distance = math.hypot(right, down)
        speed = math.sqrt(2 * distance)
        if speed >= distance:
            speed = random.uniform(distance, speed)
        yield right * speed / distance, down * speed / distance


def glide(mouse: Mouse, aim: Point, random: Random) -> Path:
    """A recipe's move: a straight line, covered as 3u² - 2u³ in 10 to 19 steps."""
    steps, covered = random.randint(10, 19), 0.0
    for step in range(1, steps + 1):
        u = step / steps
        eased = u * u * (3 - 2 * u)
        share, covered = (eased - covered) / (1 - covered), eased
        yield share * (aim[0] - mouse.position[0]), share * (aim[1] - mouse.position[1])
