# Model-written ways to ask for ten Crafter skills. None is a training caption. `test` was fixed
# before any model was trained or any setting chosen. Settings are chosen on `dev`.
test:
  collect_wood: [chop down a tree, get me some timber, we need logs, fell that oak, gather lumber]
  collect_stone: [break some rocks, quarry a few stones, dig into the rock, fetch cobblestone, I need a boulder]
  collect_coal: [dig out the coal, find me some charcoal, bring back a lump of coal, extract coal ore, mine the black fuel]
  collect_sapling: [pick up a seedling, search the grass for seeds, find a young plant, gather a sprout, forage for saplings]
  collect_drink: [quench your thirst, have a sip from the lake, go to the pond for water, you are thirsty, hydrate yourself]
  eat_cow: [kill the cattle for meat, have some beef, you are hungry, slaughter a bull, find something to eat]
  place_table: [set up a workbench, put down a crafting table, construct a work surface, I need a crafting bench, install a desk here]
  place_furnace: [set up an oven, put down a smelter, construct a forge, I need a stove, install a kiln here]
  make_wood_pickaxe: [craft a pick out of wood, I want a wooden mining tool, forge a timber pickaxe, produce a wooden pick, whittle a pickaxe from logs]
  defeat_zombie: [kill the undead, attack that monster, slay the ghoul, get rid of the walking dead, fend off the zombies]
dev:
  collect_wood: [cut some trees, harvest firewood, bring me branches]
  collect_stone: [smash the stone wall, collect pebbles, get granite]
  collect_coal: [I need coal, look for anthracite, take coal from the cave]
  collect_sapling: [grab a baby tree, get a shoot to plant, obtain saplings]
  collect_drink: [gulp from the river, take a swig, refill on water]
  eat_cow: [butcher the livestock, get a steak, time for dinner]
  place_table: [make a workstation, assemble a bench, drop a table]
  place_furnace: [make a fireplace, erect a furnace, assemble a blast oven]
  make_wood_pickaxe: [create a pickaxe of wood, build a wood pick, assemble a wooden mattock]
  defeat_zombie: [beat up the zombie, destroy the enemy, battle the corpse]
