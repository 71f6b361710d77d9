# OpenAI's 4x inverse dynamics model. For GPUs with much memory.
# To fine-tune the published weights, add --init_from idm-4x. The training settings are ours.
model:
  class_path: craftzoo.zoo.idm.IDM
  init_args:
    encoder: {kind: impala, size: [128, 128], channels: [256, 512, 512]}
    temporal_kernel: 5
    temporal_channels: 128
    width: 4096
    heads: 32
    blocks: 2
    window: 128
    temperature: 4.0
    learning_rate: 4.0e-5
    weight_decay: 0.01
    warmup_steps: 2000
data:
  class_path: craftzoo.datamodules.WindowDataModule
  init_args:
    window: 128
    batch_size: 1
    num_workers: 4
trainer:
  max_epochs: 1
  precision: bf16-mixed
  accumulate_grad_batches: 8
  gradient_clip_val: 5.0
