# A Crafter predictor with the encoder of VPT, for measuring what rounding does to boundaries.
model:
  class_path: craftzoo.zoo.vpt.VPT
  init_args:
    action_space: crafter
    encoder: {kind: impala, size: [64, 64], channels: [32, 32, 32], features: 128}
    width: 96
    heads: 4
    blocks: 1
    window: 16
    mlp_ratio: 2
    learning_rate: 1.5e-3
    weight_decay: 0.05
    warmup_steps: 50
    decay_to: 0.05
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 4
    batch_size: 16
trainer:
  max_steps: 600
  gradient_clip_val: 5.0
  log_every_n_steps: 25
