description: Kill a sheep that stands ahead.
world: minecraft
event: kill_entity:sheep
text: Hunt a sheep.
steps: 600
start:
  biome: plains
  commands:
    - /summon minecraft:sheep ^-2 ^1 ^5
    - /summon minecraft:sheep ^ ^1 ^4
    - /summon minecraft:sheep ^2 ^1 ^5
