description: Get the {item} of JARVIS-1's wood group.
world: minecraft
each:
  [stick, crafting_table, chest, ladder, bowl, wooden_pickaxe, wooden_axe, wooden_shovel,
   wooden_hoe, wooden_sword]
event: hold:{item}
text: Get {item}.
steps: 12000
ends_on_success: true
start:
  biome: forest
  commands:  # JARVIS-1 eases the game in these ways.
    - /difficulty peaceful
    - /time set 0
    - /gamerule doDaylightCycle false
    - /gamerule keepInventory true
    - /effect give @a night_vision 99999 250 true
