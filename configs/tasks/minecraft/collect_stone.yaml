description: Mine stone or ore underground.
world: minecraft
event: collect_stone
any_of:
  ["mine_block:stone", "mine_block:cobblestone", "mine_block:iron_ore", "mine_block:coal_ore",
   "mine_block:diamond_ore"]
text: Collect stone.
steps: 600
start:
  biome: plains
  inventory: {iron_pickaxe: 1}
  locked: [inventory, hotbar]
  commands:
    # The game cannot be asked for a cave, so a chamber is carved.
    - /fill ~-4 30 ~-4 ~4 33 ~4 minecraft:air
    - /tp @p ~ 30 ~
    - /effect give @a night_vision 99999 250 true
