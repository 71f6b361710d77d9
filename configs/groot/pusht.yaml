# A policy for Push-T that follows a clip of states, for a CPU. Give it segments with --data.table.
model:
  class_path: craftzoo.zoo.groot.GROOT
  init_args:
    action_space: auto
    encoder:
      kind: none
      state: {columns: auto, angles: [block_angle], width: 96, blocks: 1, noise: 0.02}
    token_width: 64
    posterior: {kind: rings, channels: 64}  # Unlike `attention`, it knows which state is the last.
    prior: {kind: rings, channels: 32}
    fuser: {kind: film, channels: [128]}
    goal_width: 32
    clip_length: 2
    width: 96
    heads: 4
    blocks: 0
    mixture: {chunk: 8, replan: 2}
    kl_weight: 0.001
    learning_rate: 2.0e-3
    weight_decay: 0.01
    warmup_steps: 50
    decay_to: 0.05
data:
  class_path: craftzoo.datamodules.SegmentDataModule
  init_args:
    max_length: 32
    batch_size: 16
trainer:
  max_steps: 2000
  check_val_every_n_epoch: 20
  gradient_clip_val: 5.0
  log_every_n_steps: 100
