description: One drag, of a pair of item and cell that is in the training split `drags`.
world: crafting
event: success
steps: 160
start: {split: task1, version: 1, scale: 2}
