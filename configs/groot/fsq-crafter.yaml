# FSQ-GROOT for Crafter, on a CPU: the behaviour tokenizer of docs/agents.md. Give it segments with
# --data.table, and a vpt/crafter predictor, whose convolutions it starts from, with --init_from.
model:
  class_path: craftzoo.zoo.groot.GROOT
  init_args:
    action_space: crafter
    encoder: {kind: patch, size: [64, 64], patch: 7, hidden: 16}
    freeze_encoder: true
    token_width: null
    posterior: {kind: strip, strip_rows: 2}
    fuser: {kind: film, channels: [16], focus: [3, 4]}
    levels: [8, 6, 5]
    saturation_weight: 0.1
    goal_width: 32
    clip_length: 2
    width: 128
    heads: 4
    blocks: 0
    window: 1
    learning_rate: 3.0e-3
    weight_decay: 0.05
    warmup_steps: 50
    decay_to: 0.05
data:
  class_path: craftzoo.datamodules.SegmentDataModule
  init_args:
    max_length: 24
    batch_size: 32
trainer:
  max_steps: 3000
  gradient_clip_val: 5.0
  log_every_n_steps: 25
