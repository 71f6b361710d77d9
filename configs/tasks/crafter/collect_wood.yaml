description: Chop trees.
world: crafter
event: collect_wood
steps: 30
start:
  near: tree
  # The same in every atomic task, so that neither gives the task away.
  add: [table]
  inventory: {food: 5, drink: 4, wood: 4, wood_pickaxe: 1}
