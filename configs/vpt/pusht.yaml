# A policy for Push-T from its state, for a CPU. It predicts 16 targets, and plays 8 of them.
model:
  class_path: craftzoo.zoo.vpt.VPT
  init_args:
    action_space: auto
    encoder:
      kind: none
      state: {columns: auto, angles: [block_angle], width: 256, blocks: 2, noise: 0.02}
    mixture: {components: 5, chunk: 16, replan: 8}
    width: 128
    heads: 4
    blocks: 1
    window: 2
    mlp_ratio: 2
    learning_rate: 2.0e-3
    weight_decay: 0.01
    warmup_steps: 100
    decay_to: 0.02
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 4
    batch_size: 64
trainer:
  max_steps: 12000
  check_val_every_n_epoch: 10
  gradient_clip_val: 5.0
  log_every_n_steps: 100
