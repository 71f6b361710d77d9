# Our crafting policy under the paper's rules: it trains on frames, actions and instructions, and on
# the targets that the datamodule derives from those (docs/crafting.md).
model:
  class_path: craftzoo.zoo.crafting.Pointer
  init_args:
    label_weight: 1.0
    skip_still_camera: true
    learning_rate: 6.0e-3
    warmup_steps: 30
    decay_to: 0.02
data:
  class_path: craftzoo.datamodules.InstructionDataModule
  init_args:
    window: 4
    stride: 4
    derived_targets: true
    batch_size: 24
    val_fraction: 0.02
core_minutes: 6
trainer:
  max_epochs: -1
  check_val_every_n_epoch: 1000
  gradient_clip_val: 5.0
  log_every_n_steps: 100
