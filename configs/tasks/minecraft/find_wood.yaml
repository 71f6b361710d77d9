description: Find a tree on the plains, and chop it.
world: minecraft
event: find_wood
any_of:
  ["mine_block:oak_log", "mine_block:spruce_log", "mine_block:birch_log", "mine_block:jungle_log",
   "mine_block:acacia_log"]
text: Chop a tree.
steps: 600
start:
  biome: plains
  inventory: {iron_pickaxe: 1}
