# MineStudio's GROOT, shrunk to train on a CPU in about a minute. It is for trying things out.
# Give it segments with --data.table, and the encoder of a vpt/small predictor with --init_from.
model:
  class_path: craftzoo.zoo.groot.GROOT
  init_args:
    encoder: {kind: patch, size: [128, 128], patch: 16}
    token_width: 32
    posterior: {kind: attention, heads: 2, frame_layers: 1, clip_layers: 1, dropout: 0.0}
    prior: {kind: attention, heads: 2, layers: 1, dropout: 0.0}
    fuser: {kind: film, channels: [32]}
    goal_width: 32
    clip_length: 8
    width: 128
    heads: 4
    blocks: 1
    window: 32
    learning_rate: 1.0e-3
    weight_decay: 0.01
    warmup_steps: 20
    decay_to: 0.1
data:
  class_path: craftzoo.datamodules.SegmentDataModule
  init_args:
    max_length: 32
    batch_size: 4
trainer:
  max_steps: 300
  gradient_clip_val: 5.0
  log_every_n_steps: 10
