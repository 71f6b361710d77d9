# An inverse dynamics model that infers actions from the state alone, on a CPU.
model:
  class_path: craftzoo.zoo.idm.IDM
  init_args:
    action_space: auto
    encoder: {kind: none, state: {columns: auto, width: 32, blocks: 1}}
    temporal_kernel: 3
    temporal_channels: 64
    convs: null
    width: 64
    heads: 2
    blocks: 1
    window: 16
    mlp_ratio: 2
    temperature: 1.0
    fps: null
    learning_rate: 3.0e-3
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
