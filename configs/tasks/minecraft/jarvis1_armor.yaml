description: Get the {item} of JARVIS-1's armor group.
world: minecraft
each:
  [leather_helmet, leather_chestplate, leather_leggings, leather_boots, iron_helmet,
   iron_chestplate, iron_leggings, iron_boots, golden_helmet, golden_chestplate, golden_leggings,
   golden_boots, diamond_helmet, diamond_chestplate, diamond_leggings, diamond_boots, shield]
event: hold:{item}
text: Get {item}.
steps: 36000
ends_on_success: true
start:
  inventory: {iron_axe: 1}
  summon: {cow: 20}
  commands:  # JARVIS-1 eases the game in these ways.
    - /difficulty peaceful
    - /time set 0
    - /gamerule doDaylightCycle false
    - /gamerule keepInventory true
    - /effect give @a night_vision 99999 250 true
