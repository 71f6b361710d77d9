# STEVE-1's prior, with its published sizes and recipe. --data.embeddings is what `craftzoo embed`
# wrote. The original keeps the epoch with the lowest validation loss: here that is best.ckpt.
model:
  class_path: craftzoo.zoo.mineclip.Prior
  init_args:
    width: 512
    hidden: 512
    latent_width: 512
    kl_weight: 1.0
    learning_rate: 1.0e-4
data:
  class_path: craftzoo.datamodules.EmbeddingDataModule
  init_args:
    batch_size: 256
trainer:
  max_epochs: 50
  callbacks:
    - class_path: lightning.pytorch.callbacks.ModelCheckpoint
      init_args: {monitor: val/loss, filename: best, enable_version_counter: false}
