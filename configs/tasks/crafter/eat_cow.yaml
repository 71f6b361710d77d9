description: Hunt a cow and eat it.
world: crafter
event: eat_cow
steps: 30
start:
  near: cow
  # The same in every atomic task, so that neither gives the task away.
  add: [table]
  inventory: {food: 5, drink: 4, wood: 4, wood_pickaxe: 1}
