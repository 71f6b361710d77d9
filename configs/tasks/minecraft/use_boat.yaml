description: Launch a boat at sea.
world: minecraft
event: use_item:birch_boat
text: Use a boat.
steps: 600
start:
  biome: ocean
  inventory: {birch_boat: 1}
