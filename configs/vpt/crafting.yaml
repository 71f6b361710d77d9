# A predictor of skill boundaries for the crafting table, on a CPU. It is given no instruction.
model:
  class_path: craftzoo.zoo.vpt.VPT
  init_args:
    encoder:
      kind: patch
      size: [128, 128]
      patch: 8
      hidden: 16
      channels: 8
      features: 64
      convs: [8]
    width: 64
    heads: 4
    blocks: 1
    window: 16
    mlp_ratio: 2
    learning_rate: 3.0e-3
    weight_decay: 0.01
    warmup_steps: 50
    decay_to: 0.05
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 16
    batch_size: 8
trainer:
  max_steps: 2000
  gradient_clip_val: 5.0
  log_every_n_steps: 25
