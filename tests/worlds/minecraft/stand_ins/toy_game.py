"""A toy with Minecraft's controls, menus and statistics, and one block to mine for each tool.

It shares no code with craftzoo, and runs on Python 3.8.
"""

from collections import Counter

P, S, C, I = "oak_planks", "stick", "cobblestone", "iron_ingot"  # noqa: E741
RECIPES = {
    (("oak_log",),): (P, 4),
    ((P,), (P,)): (S, 4),
    ((P, P), (P, P)): ("crafting_table", 1),
    ((C, C, C), (C, None, C), (C, C, C)): ("furnace", 1),
    **{
        ((head,) * 3, (None, S, None), (None, S, None)): (f"{tier}_pickaxe", 1)
        for head, tier in ((P, "wooden"), (C, "stone"), (I, "iron"))
    },
}
MINED = {"wooden_pickaxe": ("stone", C), "stone_pickaxe": ("iron_ore", "iron_ore")}
# Top left corners within the panel.
BAG = {n: (8 + 18 * (n % 9), 142 if n < 9 else 66 + 18 * (n // 9)) for n in range(36)}
SCREENS = {
    "inventory": {(r, c): (98 + 18 * c, 18 + 18 * r) for r in range(2) for c in range(2)},
    "crafting_table": {(r, c): (30 + 18 * c, 17 + 18 * r) for r in range(3) for c in range(3)},
    "furnace": {"input": (56, 17), "fuel": (56, 53)},
}
RESULTS = {"inventory": (154, 28), "crafting_table": (124, 35), "furnace": (116, 35)}


class Toy:
    def __init__(self, inventory):
        self.slots = {n: [s["type"]] * s["quantity"] for n, s in inventory.items()}
        self.stats = {kind: Counter() for kind in ("mine_block", "craft_item", "use_item")}
        self.hand, self.down, self.clicked = [], set(), None
        self.screen = self.station = None
        self.selected = self.pitch = self.airborne = self.digging = self.cooking = 0

    @property
    def held(self):
        return (self.slots.get(self.selected) or ["air"])[0]

    def tick(self, keys, pitch, yaw):
        fresh, self.down = keys - self.down, keys
        if self.screen:
            self.cursor = self.cursor[0] + yaw / 0.15, self.cursor[1] + pitch / 0.15
            for button in fresh & {"attack", "use"}:
                self.click(button)
            self.cook()
            if "inventory" in fresh:
                self.close()
            return
        self.pitch = max(-90, min(90, self.pitch + pitch))
        self.airborne = self.airborne + 1 if "jump" in keys or self.airborne else 0
        self.airborne %= 12
        for key in fresh:
            if key.startswith("hotbar"):
                self.selected = int(key[-1]) - 1
        underfoot = self.pitch > 80
        if "inventory" in fresh or ("use" in fresh and underfoot and self.station):
            self.screen = "inventory" if "inventory" in fresh else self.station
            self.cursor = 320, 180
        elif "use" in fresh and underfoot and self.held in SCREENS and 4 <= self.airborne <= 9:
            self.station = self.slots[self.selected].pop()
            self.stats["use_item"][self.station] += 1
        self.digging = self.digging + 1 if "attack" in keys else 0
        if self.digging and self.digging % 4 == 0:
            block, drop = MINED.get(self.held, ("oak_log", "oak_log"))
            if underfoot and self.station:
                block, drop, self.station = self.station, self.station, None
            self.stats["mine_block"][block] += 1
            if block != "furnace" or self.held.endswith("pickaxe"):
                self.give(drop)

    def give(self, item):
        same = [n for n in BAG if item in self.slots.get(n, ()) and len(self.slots[n]) < 64]
        slot = (same or [n for n in BAG if not self.slots.get(n)])[0]
        self.slots.setdefault(slot, []).append(item)

    def close(self):
        loose = [self.slots.pop(place, []) for place in (*SCREENS[self.screen], "result")]
        for item in (item for stack in (self.hand, *loose) for item in stack):
            self.give(item)
        self.screen, self.hand = None, []

    def click(self, button):
        places = {**BAG, **SCREENS[self.screen], "result": RESULTS[self.screen]}
        x, y = self.cursor[0] - 232, self.cursor[1] - 97
        slot = next(
            (p for p, (a, b) in places.items() if 0 <= x - a < 16 and 0 <= y - b < 16), None
        )
        double = self.clicked == (slot, "attack") == (slot, button)  # The game may run fast.
        self.clicked = slot, button
        if slot is None or (double and self.hand):
            return
        there = self.slots.setdefault(slot, [])
        if slot == "result" and self.screen != "furnace":
            self.craft()
        elif button == "use" and self.hand and there[:1] in ([], self.hand[:1]):
            there.append(self.hand.pop())
        elif self.hand and there[:1] == self.hand[:1]:
            self.slots[slot], self.hand = there + self.hand, []
        else:
            self.slots[slot], self.hand = self.hand, there

    def craft(self):
        cells = {at: self.slots[at][0] for at in SCREENS[self.screen] if self.slots.get(at)}
        rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*cells or [(0, 0)]))  # noqa: B905
        made = RECIPES.get(tuple(tuple(cells.get((r, c)) for c in columns) for r in rows))
        if made and not self.hand:
            self.hand = [made[0]] * made[1]
            self.stats["craft_item"][made[0]] += made[1]
            for at in cells:
                self.slots[at].pop()

    def cook(self):
        lit = self.slots.get("input") == ["iron_ore"] and self.slots.get("fuel") == [P]
        self.cooking = self.cooking + 1 if lit else 0
        if self.cooking == 200:
            self.slots.update(input=[], fuel=[], result=[I])
