# A predictor for your own game (docs/your_game.md), on a CPU. Its heads are those of the shards.
model:
  class_path: craftzoo.zoo.vpt.VPT
  init_args:
    action_space: auto
    encoder:  # It takes frames, state or both, as the shards have them.
      {kind: patch, size: [128, 128], patch: 16, features: 128, state: {columns: auto, width: 64}}
    width: 128
    heads: 4
    blocks: 1
    window: 16
    mlp_ratio: 2
    learning_rate: 1.0e-3
    weight_decay: 0.01
    warmup_steps: 20
    decay_to: 0.1
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 16
    batch_size: 8
trainer:
  max_steps: 600
  gradient_clip_val: 5.0
  log_every_n_steps: 10
