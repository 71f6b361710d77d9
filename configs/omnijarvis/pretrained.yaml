# A token agent from a pretrained language model, with the optimiser's settings from the OmniJARVIS
# paper (docs/agents.md). It suits any game. Give it an FSQ-GROOT with --init_from, and the segments
# that that was trained on with --data.table.
model:
  class_path: craftzoo.zoo.omnijarvis.OmniJARVIS
  init_args:
    pretrained: HuggingFaceTB/SmolLM2-135M-Instruct
    observer: {kind: cells, rows: 4, columns: 4}
    text: {thought: "Next, {event}."}
    turns: 8
    horizon: 128
    learning_rate: 1.4e-5
    warmup_steps: 300
    decay_to: 0.0
data:
  class_path: craftzoo.datamodules.TurnDataModule
  init_args:
    batch_size: 2
trainer:
  max_steps: 10000
  accumulate_grad_batches: 4
  gradient_clip_val: 1.0
  log_every_n_steps: 25
