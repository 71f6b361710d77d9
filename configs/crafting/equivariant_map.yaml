# The CraftFactory paper's "Equivariant Map" baseline, for a CPU (docs/crafting.md).
# The baselines' configs differ only in the instruction encoder.
model:
  class_path: craftzoo.zoo.crafting.EquivariantMap
  init_args:
    encoder: {kind: keypoints, kept: 40, channels: 64, plain: 4, steered: 5, features: 128}
    condition_width: 128
    items: 24  # none, result and the 22 materials
    width: 128
    heads: 2
    blocks: 2
    window: 4
    stride: 4
    mlp_ratio: 2
    mouse_only: true
    skip_still_camera: true
    learning_rate: 2.0e-3
    weight_decay: 0.05
    warmup_steps: 50
    decay_to: 0.02
data:
  class_path: craftzoo.datamodules.InstructionDataModule
  init_args:
    window: 4
    stride: 4
    batch_size: 32
    val_fraction: 0.02
trainer:
  gradient_clip_val: 5.0
  log_every_n_steps: 100
core_minutes: 6
