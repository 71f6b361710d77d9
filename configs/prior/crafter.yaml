# From a text to a goal, for mineclip/crafter. --data.embeddings is what `craftzoo embed` wrote.
model:
  class_path: craftzoo.zoo.mineclip.Prior
  init_args:
    width: 32
    hidden: 64
    latent_width: 8
    learning_rate: 3.0e-3
    warmup_steps: 20
    decay_to: 0.02
data:
  class_path: craftzoo.datamodules.EmbeddingDataModule
  init_args:
    batch_size: 64
trainer:
  max_steps: 800
  gradient_clip_val: 5.0
  log_every_n_steps: 25
