# The CraftFactory paper's "Meta-Learning" baseline, for a CPU (docs/crafting.md).
# The four baselines' configs differ in the class alone.
model:
  class_path: craftzoo.zoo.crafting.MetaLearning
  init_args:
    encoder: {kind: keypoints, kept: 40, channels: 48, plain: 4, steered: 4, features: 128}
    condition_width: 64
    items: 24  # none, result and the 22 materials
    width: 128
    heads: 2
    blocks: 1
    window: 1
    mlp_ratio: 1
    mouse_only: true
    play_temperature: 0.5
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
core_minutes: 5
