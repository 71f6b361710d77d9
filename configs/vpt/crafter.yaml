# The predictor for Crafter, on a CPU. A patch is one of the game's tiles.
model:
  class_path: craftzoo.zoo.vpt.VPT
  init_args:
    action_space: crafter
    encoder:
      kind: patch
      size: [64, 64]
      patch: 7
      hidden: 16
      features: 128
      convs: [16]
      focus: [3, 4]
    width: 96
    heads: 4
    blocks: 1
    window: 16
    mlp_ratio: 2
    learning_rate: 3.0e-3
    weight_decay: 0.05
    warmup_steps: 50
    decay_to: 0.05
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 8
    batch_size: 24
trainer:
  max_steps: 2000
  gradient_clip_val: 5.0
  log_every_n_steps: 25
