# CraftFactory's model at the paper's size, for GPUs (docs/crafting.md). Start it from VPT
# with --init_from and the published bc-early-game-2x. For another row of Table 2, copy this and
# name MetaLearning, SelfAttention or EquivariantMap.
model:
  class_path: craftzoo.zoo.crafting.ObjectHeads
  init_args:
    encoder: {kind: impala, size: [128, 128], channels: [128, 256, 256]}
    condition_width: 512
    width: 2048
    heads: 16
    blocks: 4
    window: 128
    temperature: 2.0
    learning_rate: 1.81e-4
    warmup_steps: 10
    skip_still_camera: true
data:
  class_path: craftzoo.datamodules.InstructionDataModule
  init_args:
    window: 128  # Upstream trains on 5 frames, and then plays with a memory of 128.
    batch_size: 4
    num_workers: 4
trainer:
  max_epochs: 10
  accumulate_grad_batches: 8
  precision: bf16-mixed
  gradient_clip_val: 5.0
