# OpenAI's 3x architecture, with MineStudio's settings for cloning. For GPUs.
# To fine-tune published weights, add --init_from. The batch size is ours.
model:
  class_path: craftzoo.zoo.vpt.VPT
  init_args:
    encoder: {kind: impala, size: [128, 128], channels: [192, 384, 384]}
    width: 3072
    heads: 24
    blocks: 4
    window: 128
    temperature: 3.0
    learning_rate: 4.0e-5
    weight_decay: 1.81e-4
    warmup_steps: 2000
    skip_still_camera: true
    gradient_checkpointing: true  # to fit in 24 GB
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 128
    batch_size: 4
    num_workers: 4
trainer:
  max_epochs: 1
  precision: bf16-mixed
  gradient_clip_val: 5.0
