# GROOT as the skill boundary paper trains it (its appendix B.2: four GPUs, a batch of 8 on each,
# a rate of 4e-5, three epochs). The rest is MineStudio's recipe. Give it segments with
# --data.table. A new fit downloads CLIP's weights.
model:
  class_path: craftzoo.zoo.groot.GROOT
  init_args:
    encoder: {kind: timm, name: vit_base_patch32_clip_224.openai, pretrained: true}
    freeze_encoder: true
    token_width: 1024
    goal_width: 1024
    clip_length: 128
    width: 1024
    heads: 8
    blocks: 4
    window: 128
    kl_weight: 0.01
    learning_rate: 4.0e-5
    weight_decay: 0.001
    warmup_steps: 2000
    skip_still_camera: true
data:
  class_path: craftzoo.datamodules.SegmentDataModule
  init_args:
    max_length: 128
    batch_size: 8
    num_workers: 8  # Pack with --size 224, or resizing halves their speed.
trainer:
  devices: 4
  max_epochs: 3
  precision: bf16-mixed
  gradient_clip_val: 1.0
  callbacks:
    - class_path: lightning.pytorch.callbacks.EMAWeightAveraging
      init_args: {decay: 0.999, update_every_n_steps: 8}
