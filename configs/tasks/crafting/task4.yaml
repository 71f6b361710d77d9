description: A recipe of two drags that `recipes` holds out.
world: crafting
event: success
steps: 320
start: {split: task4, version: 1, scale: 2}
