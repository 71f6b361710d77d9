description: Chop trees in a forest.
world: minecraft
event: collect_wood
any_of:
  ["mine_block:oak_log", "mine_block:spruce_log", "mine_block:birch_log", "mine_block:jungle_log",
   "mine_block:acacia_log"]
text: Chop a tree.
steps: 600
start:
  biome: forest
  inventory: {iron_pickaxe: 1}
