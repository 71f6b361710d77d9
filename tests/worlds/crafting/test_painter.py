from itertools import combinations, product

import numpy as np
import PIL.Image
import pytest

from craftzoo.errors import InputError
from craftzoo.recordings.resize import resize
from craftzoo.worlds.crafting.icons import draw_icon
from craftzoo.worlds.crafting.items import MATERIALS, vocabulary
from craftzoo.worlds.crafting.menu import Menu, Stack
from craftzoo.worlds.crafting.mouse import Mouse
from craftzoo.worlds.crafting.painter import Painter
from craftzoo.worlds.crafting.slots import OUTPUT, PANEL, SLOTS, centre, slot_at
from craftzoo.worlds.crafting.world import CraftingWorld
from tests.worlds.crafting.hands import started


def painted(contents, scale=1, cursor=(0, 0)):
    menu = Menu(contents)
    return Painter(scale, {}).paint(menu, Mouse(menu, cursor, scale))


def test_each_slot_and_the_panel_lie_where_the_games_do(samples):
    with PIL.Image.open(samples / "gui" / "crafting_table_empty_640x360.png") as picture:
        game = np.asarray(picture.convert("RGB"), float)
    ours = painted({})
    left, top, width, height = PANEL
    corners = product((left, left + width), (top, top + height))

    for x, y in [*map(centre, range(SLOTS)), *corners]:
        patch = ours[y - 14 : y + 14, x - 14 : x + 14]
        errors = {
            (right, down): abs(game[y - 14 + down :, x - 14 + right :][:28, :28] - patch).mean()
            for right, down in product(range(-4, 5), repeat=2)
        }
        assert min(errors, key=errors.get) == (0, 0), (x, y)


def test_a_slot_takes_clicks_on_all_of_its_cell():
    assert [slot_at(*centre(slot)) for slot in range(SLOTS)] == list(range(SLOTS))
    assert [slot_at(x, 113) for x in (260.9, 261, 278.9, 279, 315)] == [None, 36, 36, 37, None]
    assert [slot_at(x, 140) for x in (354, 355, 372, 373)] == [None, OUTPUT, OUTPUT, None]


def test_scale_2_doubles_the_panel_about_the_middle():
    contents, cursor = {0: Stack("coal", 12), 36: Stack("oak_log", 1)}, centre(36)

    small, large = (painted(contents, scale, cursor) for scale in (1, 2))

    doubled = small[100:260, 232:408].repeat(2, axis=0).repeat(2, axis=1)
    assert np.array_equal(large[20:340, 144:496], doubled)


def test_repainting_what_changed_gives_the_frame_of_a_fresh_painter():
    world = started(3, split="paper_recipes", painted=True, keep_going=True)
    demonstrator = world.demonstrator("success", 3)

    while demonstrator.carry_on():
        frame = world.step(demonstrator.act())[0]
        assert np.array_equal(frame, Painter(2, {}).paint(world.menu, world.mouse))
    assert world.succeeded


def test_no_two_items_share_an_icon():
    icons = {draw_icon(item).tobytes() for item in vocabulary()[2:]}

    assert len(icons) == 975


def test_the_materials_can_be_told_apart_at_the_models_size():
    small = [resize(painted({9: Stack(item, 1)}, 2), (128, 128)).astype(int) for item in MATERIALS]

    for one, other in combinations(small, 2):
        assert (abs(one - other).max(axis=2) > 24).sum() >= 10


def test_a_texture_folder_replaces_the_icons_that_it_has(tmp_path):
    for name, size, colour in [("block/coal", 16, "blue"), ("item/coal", (64, 192), "red")]:
        path = tmp_path / "textures" / f"{name}.png"
        path.parent.mkdir(parents=True)
        PIL.Image.new("RGB", size if isinstance(size, tuple) else (size, size), colour).save(path)

    def frame(item, **start):
        return CraftingWorld(start={"inventory": {item: 1}, **start}).reset(seed=0)[0]

    assert (frame("coal", textures=str(tmp_path)) == (255, 0, 0)).all(axis=2).sum() == 32 * 32
    assert np.array_equal(frame("egg", textures=str(tmp_path)), frame("egg"))


def test_a_bad_texture_folder_says_why(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        started(textures=str(tmp_path / "gone"))
    with pytest.raises(InputError, match="named for an item"):
        started(textures=str(tmp_path))
    (tmp_path / "coal.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    with pytest.raises(InputError, match=r"coal\.png: cannot be read"):
        started(textures=str(tmp_path), inventory={"coal": 1}, painted=True)
