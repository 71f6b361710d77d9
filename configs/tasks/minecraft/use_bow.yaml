description: Shoot a bow, with sheep ahead.
world: minecraft
event: use_item:bow
text: Shoot with a bow.
steps: 600
start:
  biome: plains
  inventory: {bow: 1, arrow: 64}
  locked: [inventory, hotbar]
  commands:
    - /summon minecraft:sheep ^-2 ^1 ^5
    - /summon minecraft:sheep ^ ^1 ^4
    - /summon minecraft:sheep ^2 ^1 ^5
