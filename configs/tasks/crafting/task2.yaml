description: One drag, of a pair of item and cell that `drags` holds out.
world: crafting
event: success
steps: 160
start: {split: task2, version: 1, scale: 2}
