# The planner's policy for Crafter's long tasks, on a CPU. `craftzoo run agents/long_tasks` trains
# it on segments, then on corrections, and then on its own successes.
model:
  class_path: craftzoo.zoo.steve1.STEVE1
  init_args:
    action_space: crafter
    encoder: {kind: patch, size: [64, 64], patch: 7, hidden: 32}
    film: {features: 192, channels: [32, 32, 32], focus: [3, 4]}
    goal_width: 32
    guidance: 0.0
    play_temperature: 0.5  # A stray turn undoes a search.
    width: 128
    heads: 4
    blocks: 0
    window: 1
    learning_rate: 3.0e-3
    weight_decay: 0.05
    warmup_steps: 100
    decay_to: 0.02
data:
  class_path: craftzoo.datamodules.GoalDataModule
  init_args:
    min_length: 1  # Crafting takes one step.
    max_length: 64
    goal_dropout: 0.02
    dropout_span: 1  # It has no memory.
    balance: 0.5
    window: 6
    batch_size: 48
    val_fraction: 0.02
trainer:
  max_steps: 6000
  gradient_clip_val: 5.0
  log_every_n_steps: 50
  callbacks:
    - class_path: craftzoo.callbacks.mirroring.Mirror
      init_args: {left_right: [1, 2], up_down: [3, 4], view: [49, 63]}
