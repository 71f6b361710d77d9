description: Unlock as many of the 22 achievements as possible, in the unmodified game.
world: crafter
event: achievements
text: collect diamond  # for a policy that plays without a planner
steps: 10000
any_of:
  [collect_coal, collect_diamond, collect_drink, collect_iron, collect_sapling, collect_stone,
   collect_wood, defeat_skeleton, defeat_zombie, eat_cow, eat_plant, make_iron_pickaxe,
   make_iron_sword, make_stone_pickaxe, make_stone_sword, make_wood_pickaxe, make_wood_sword,
   place_furnace, place_plant, place_stone, place_table, wake_up]
