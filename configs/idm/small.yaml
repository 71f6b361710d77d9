# A Minecraft inverse dynamics model of OpenAI's design that trains on a CPU, for trying things out.
model:
  class_path: craftzoo.zoo.idm.IDM
  init_args:
    encoder: {kind: impala, size: [64, 64], channels: [8, 16, 16], features: 128}
    temporal_channels: 8
    width: 128
    heads: 4
    blocks: 2
    window: 32
    mlp_ratio: 2
    temperature: 1.0
    learning_rate: 1.0e-3
    weight_decay: 0.01
    warmup_steps: 20
    decay_to: 0.1
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 32
    batch_size: 2
trainer:
  max_steps: 300
  gradient_clip_val: 5.0
  log_every_n_steps: 10
