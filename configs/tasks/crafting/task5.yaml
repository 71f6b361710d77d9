description: A recipe of three to five drags whose pattern `recipes` holds out.
world: crafting
event: success
steps: 800  # The world stops sooner, at 160 for each drag.
start: {split: task5, version: 1, scale: 2}
