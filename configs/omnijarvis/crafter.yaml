# A small token agent for Crafter, on a CPU (docs/agents.md). Give it a groot/fsq-crafter with
# --init_from, and the segments that that was trained on with --data.table.
model:
  class_path: craftzoo.zoo.omnijarvis.OmniJARVIS
  init_args:
    language:
      model_type: llama
      hidden_size: 64
      intermediate_size: 128
      num_hidden_layers: 2
      num_attention_heads: 2
    tokenizer: {tokens: 96}
    observer: {kind: rings, strip_rows: 2}
    text:
      instructions:
        phrases:
          make_wood_pickaxe: [make a wooden pickaxe, craft a wood pickaxe, get a wooden pickaxe]
          make_stone_pickaxe: [make a stone pickaxe, craft a stone pickaxe, get a stone pickaxe]
          make_wood_sword: [make a wooden sword, craft a wood sword, get a wooden sword]
          make_stone_sword: [make a stone sword, craft a stone sword, get a stone sword]
          place_furnace: [place a furnace, build a furnace, make a furnace]
          place_plant: [plant a sapling]
          collect_coal: [mine coal, get coal]
          collect_drink: [drink water]
          eat_cow: [eat a cow, hunt a cow]
    turns: 1  # Here the memory and the frame say enough, and earlier turns did not help in play.
    horizon: 8
    thought_length: 4
    temperature: 0.7  # At 0, a wrong code is chosen again and again.
    learning_rate: 3.0e-3
    weight_decay: 0.05
    warmup_steps: 50
    decay_to: 0.05
data:
  class_path: craftzoo.datamodules.TurnDataModule
  init_args:
    batch_size: 56
trainer:
  max_steps: 600
  gradient_clip_val: 1.0
  log_every_n_steps: 25
