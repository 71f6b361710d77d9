description: A recipe of two to five drags that is in the training split `recipes`.
world: crafting
event: success
steps: 800  # The world stops sooner, at 160 for each drag.
start: {split: task3, version: 1, scale: 2}
