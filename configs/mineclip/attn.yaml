# The published MineCLIP's network, with CLIP's tokenizer. Start it with --init_from mineclip-attn.
# The optimiser's settings are ours, for fine-tuning, and have not been tuned.
model:
  class_path: craftzoo.zoo.mineclip.MineCLIP
  init_args:
    width: 512
    clip_length: 16
    encoder: {kind: clip, size: [160, 256], patch: 16, width: 768, blocks: 12, features: 512}
    pool: {kind: attn, blocks: 2, positions: 32}
    text_width: 512
    text_blocks: 12
    learning_rate: 1.0e-5
    weight_decay: 0.2
    warmup_steps: 500
    decay_to: 0.1
data:
  class_path: craftzoo.datamodules.CaptionDataModule
  init_args:
    batch_size: 16
    num_workers: 8
trainer:
  max_steps: 10000
  precision: bf16-mixed
  gradient_clip_val: 1.0
