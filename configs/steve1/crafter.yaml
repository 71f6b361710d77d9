# A policy that follows text in Crafter, on a CPU. `craftzoo run steve1/recipe` trains it with all
# that it needs: segments, embeddings, a vpt/crafter predictor to start from, and its companions.
model:
  class_path: craftzoo.zoo.steve1.STEVE1
  init_args:
    action_space: crafter
    encoder: {kind: patch, size: [64, 64], patch: 7, hidden: 16}
    film: {features: 128, channels: [16], focus: [3, 4]}
    goal_width: 32
    guidance: 0.0  # Up to 1 makes no clear difference, and takes twice the work.
    width: 96
    heads: 4
    blocks: 0
    window: 1
    learning_rate: 3.0e-3
    weight_decay: 0.05
    warmup_steps: 50
    decay_to: 0.05
data:
  class_path: craftzoo.datamodules.GoalDataModule
  init_args:
    min_length: 1  # Crafting takes one step.
    max_length: 64
    goal_dropout: 0.1
    dropout_span: 1  # It has no memory.
    window: 8
    batch_size: 24
trainer:
  max_steps: 5000
  gradient_clip_val: 5.0
  log_every_n_steps: 25
