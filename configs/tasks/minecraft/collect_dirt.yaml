description: Dig dirt.
world: minecraft
event: collect_dirt
any_of: ["mine_block:dirt", "mine_block:grass_block"]
text: Collect dirt.
steps: 600
start:
  biome: plains
  inventory: {iron_pickaxe: 1}
