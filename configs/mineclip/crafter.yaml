# Clips and captions of Crafter in one space, on a CPU. --init_from gives it the tile embedding of a
# vpt/crafter predictor. A clip is the frames before and after one action: more would mix skills.
model:
  class_path: craftzoo.zoo.mineclip.MineCLIP
  init_args:
    width: 32
    clip_length: 2
    encoder: {kind: patch, size: [64, 64], patch: 7, hidden: 16}
    pool: {kind: change, strip_rows: 2, focus: [3, 4], hidden: 96}
    tokenizer: {kind: words, tokens: 128, length: 16}
    text_width: 32
    text_blocks: 1
    adapter: false
    max_scale: 8
    captions:
      templates:
        - "{event}"
        - "please {event}"
        - "go and {event} now"
        - "{verb} a {object}"
        - "{verb} the {object}"
        - "{verb} some {object}"
      phrases:
        collect_wood: [get wood, chop a tree]
        collect_stone: [get stone, mine stone]
        collect_coal: [get coal, mine coal]
        collect_iron: [get iron, mine iron]
        collect_sapling: [get a sapling]
        collect_drink: [drink, drink water]
        eat_cow: [get food, hunt a cow]
        place_table: [build a table]
        make_wood_pickaxe: [craft a wooden pickaxe]
        make_stone_pickaxe: [craft a stone pickaxe]
        place_stone: [shelter, build a shelter]
        wake_up: [sleep, go to sleep]
      uneventful: [walk around, explore]
    learning_rate: 3.0e-3
    weight_decay: 0.05
    warmup_steps: 50
    decay_to: 0.02
data:
  class_path: craftzoo.datamodules.CaptionDataModule
  init_args:
    batch_size: 64
trainer:
  max_steps: 1000
  gradient_clip_val: 5.0
  log_every_n_steps: 25
