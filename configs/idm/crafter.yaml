# An inverse dynamics model for Crafter, on a CPU. A patch is one of the game's tiles.
# Train it on play with random actions in it, or it will learn the script (docs/labelling.md).
model:
  class_path: craftzoo.zoo.idm.IDM
  init_args:
    action_space: crafter
    encoder: {kind: patch, size: [64, 64], patch: 7, hidden: 16, channels: 12}
    temporal_kernel: 3
    temporal_channels: 16
    convs: [12]
    width: 64
    heads: 2
    blocks: 1
    window: 16
    mlp_ratio: 2
    temperature: 1.0
    fps: null
    learning_rate: 3.0e-3
    weight_decay: 0.05
    warmup_steps: 50
    decay_to: 0.02
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 16
    batch_size: 12
trainer:
  max_steps: 3000
  gradient_clip_val: 5.0
  log_every_n_steps: 50
