description: Get the {item} of JARVIS-1's diamond group.
world: minecraft
each: [diamond, diamond_pickaxe, diamond_axe, diamond_shovel, diamond_hoe, diamond_sword, jukebox]
event: hold:{item}
text: Get {item}.
steps: 36000
ends_on_success: true
start:
  inventory: {iron_axe: 1}
  commands:  # JARVIS-1 eases the game in these ways.
    - /difficulty peaceful
    - /time set 0
    - /gamerule doDaylightCycle false
    - /gamerule keepInventory true
    - /effect give @a night_vision 99999 250 true
