description: Get the {item} of JARVIS-1's iron group.
world: minecraft
each:
  [iron_pickaxe, iron_shovel, iron_hoe, iron_sword, iron_ingot, bucket, shears, hopper, rail,
   iron_door]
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
