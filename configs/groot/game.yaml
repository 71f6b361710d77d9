# A video-prompted policy for your own game (docs/your_game.md), on a CPU. Give it segments with
# --data.table, and the encoder of a vpt/game predictor with --init_from.
model:
  class_path: craftzoo.zoo.groot.GROOT
  init_args:
    action_space: auto
    encoder:  # It takes frames, state or both, as the shards have them.
      {kind: patch, size: [128, 128], patch: 16, state: {columns: auto, width: 64}}
    token_width: 32
    posterior: {kind: attention, heads: 2, frame_layers: 1, clip_layers: 1, dropout: 0.0}
    prior: {kind: attention, heads: 2, layers: 1, dropout: 0.0}
    fuser: {kind: film, channels: [32]}
    goal_width: 32
    clip_length: 4
    width: 128
    heads: 4
    blocks: 1
    window: 16
    learning_rate: 1.0e-3
    weight_decay: 0.01
    warmup_steps: 20
    decay_to: 0.1
data:
  class_path: craftzoo.datamodules.SegmentDataModule
  init_args:
    max_length: 32
    batch_size: 8
trainer:
  max_steps: 600
  gradient_clip_val: 5.0
  log_every_n_steps: 10
