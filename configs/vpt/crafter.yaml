# The predictor for Crafter, on a CPU. A patch is one of the game's tiles.
model:
  class_path: craftzoo.zoo.vpt.VPT
  init_args:
    action_space: crafter
    encoder: {kind: patch, size: [64, 64], patch: 7, features: 128, convs: [24]}
    width: 128
    heads: 4
    blocks: 1
    window: 16
    mlp_ratio: 2
    learning_rate: 2.0e-3
    weight_decay: 0.05
    warmup_steps: 50
    decay_to: 0.05
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 16
    batch_size: 16
trainer:
  max_steps: 1500
  gradient_clip_val: 5.0
  log_every_n_steps: 25
