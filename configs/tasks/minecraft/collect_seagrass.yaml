description: Cut seagrass or kelp.
world: minecraft
event: collect_seagrass
any_of: ["mine_block:seagrass", "mine_block:tall_seagrass", "mine_block:kelp"]
text: Collect seagrass.
steps: 600
start:
  biome: ocean
  inventory: {iron_pickaxe: 1}
