description: Drink water.
world: crafter
event: collect_drink
steps: 30
start:
  near: water
  # The same in every atomic task, so that neither gives the task away.
  add: [table]
  inventory: {food: 5, drink: 4, wood: 4, wood_pickaxe: 1}
