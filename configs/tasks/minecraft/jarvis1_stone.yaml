description: Get the {item} of JARVIS-1's stone group.
world: minecraft
each:
  [stone_pickaxe, stone_axe, stone_shovel, stone_hoe, stone_sword, furnace, smoker, charcoal,
   stone]
event: hold:{item}
text: Get {item}.
steps: 12000
ends_on_success: true
start:
  inventory: {iron_axe: 1}
  commands:  # JARVIS-1 eases the game in these ways.
    - /difficulty peaceful
    - /time set 0
    - /gamerule doDaylightCycle false
    - /gamerule keepInventory true
    - /effect give @a night_vision 99999 250 true
