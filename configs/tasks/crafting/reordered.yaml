description: A recipe of Task 3, with its drags in another order.
world: crafting
event: success
steps: 800  # The world stops sooner, at 160 for each drag.
start: {split: reordered, version: 1, scale: 2}
