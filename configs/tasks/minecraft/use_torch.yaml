description: Place a torch at night.
world: minecraft
event: use_item:torch
text: Use a torch to light up an area.
steps: 600
start:
  biome: plains
  inventory: {torch: 64}
  commands: [/time set night]
