# STEVE-1 as the skill boundary paper trains it (its appendix B.2: four GPUs, a batch of 4 on each,
# 4 batches to a step, 100M frames). The rest is STEVE-1's own recipe. Give it --data.embeddings,
# --data.table, and VPT's rl-from-foundation-2x weights with --init_from.
model:
  class_path: craftzoo.zoo.steve1.STEVE1
  init_args:
    encoder: {kind: impala, size: [128, 128], channels: [128, 256, 256]}
    goal_width: 512
    guidance: 6.0
    width: 2048
    heads: 16
    blocks: 4
    window: 128
    temperature: 2.0
    learning_rate: 4.0e-5
    weight_decay: 0.039428
    warmup_steps: 2441  # 10M frames, at 4096 a step
    decay_to: 0.024  # where a cosine that would reach 0 at 110M frames stands at the end
data:
  class_path: craftzoo.datamodules.GoalDataModule
  init_args:
    min_length: 15
    max_length: 200
    goal_dropout: 0.1
    dropout_span: 640
    window: 64
    batch_size: 4
    num_workers: 4
trainer:
  devices: 4
  accumulate_grad_batches: 4
  max_steps: 24414
  precision: bf16-mixed
  gradient_clip_val: 5.0
