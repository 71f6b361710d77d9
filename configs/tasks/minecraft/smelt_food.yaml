description: Cook mutton in a furnace.
world: minecraft
event: craft_item:cooked_mutton
text: Cook mutton in a furnace.
steps: 600
start:
  biome: plains
  inventory: {furnace: 1, mutton: 16, coal: 16}
