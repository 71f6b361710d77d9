description: Use a bed at night.
world: minecraft
event: use_item:white_bed
text: Sleep in bed.
steps: 600
start:
  biome: plains
  inventory: {white_bed: 1}
  commands: [/time set night]
