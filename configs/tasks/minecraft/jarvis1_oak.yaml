description: Get the {item} of JARVIS-1's oak group.
world: minecraft
each:
  [oak_log, oak_planks, oak_wood, oak_slab, oak_button, oak_door, oak_trapdoor, oak_fence,
   oak_fence_gate, oak_boat]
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
