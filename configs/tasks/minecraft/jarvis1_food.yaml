description: Get the {item} of JARVIS-1's food group.
world: minecraft
each: [cooked_chicken, cooked_mutton, cooked_porkchop, cooked_beef]
event: hold:{item}
text: Get {item}.
steps: 12000
ends_on_success: true
start:
  biome: plains
  inventory: {iron_axe: 1}
  summon: {chicken: 10, sheep: 10, pig: 10, cow: 10}
  commands:  # JARVIS-1 eases the game in these ways.
    - /difficulty peaceful
    - /time set 0
    - /gamerule doDaylightCycle false
    - /gamerule keepInventory true
    - /effect give @a night_vision 99999 250 true
