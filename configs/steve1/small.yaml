# STEVE-1 for Minecraft, shrunk to train on a CPU in about a minute. It is for trying things out.
# Give it --data.embeddings, --data.table, and a vpt/small predictor with --init_from.
model:
  class_path: craftzoo.zoo.steve1.STEVE1
  init_args:
    encoder: {kind: patch, size: [128, 128], patch: 16, features: 128}
    goal_width: 512
    width: 128
    heads: 4
    blocks: 2
    window: 32
    mlp_ratio: 2
    learning_rate: 1.0e-3
    weight_decay: 0.01
    warmup_steps: 20
    decay_to: 0.1
data:
  class_path: craftzoo.datamodules.GoalDataModule
  init_args:
    window: 32
    batch_size: 4
trainer:
  max_steps: 300
  gradient_clip_val: 5.0
  log_every_n_steps: 10
