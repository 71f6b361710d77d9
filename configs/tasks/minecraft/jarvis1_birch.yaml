description: Get the {item} of JARVIS-1's birch group.
world: minecraft
each:
  [birch_log, birch_planks, birch_wood, birch_slab, birch_button, birch_door, birch_trapdoor,
   birch_fence, birch_fence_gate, birch_boat]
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
