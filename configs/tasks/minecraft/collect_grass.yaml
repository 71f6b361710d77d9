description: Cut grass.
world: minecraft
event: collect_grass
any_of: ["mine_block:grass", "mine_block:tall_grass"]
text: Collect grass.
steps: 600
start:
  biome: plains
  inventory: {iron_pickaxe: 1}
