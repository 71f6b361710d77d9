# The token agent in Crafter, from nothing, on a CPU (docs/agents.md): on discovered segments and on
# fixed windows of their length, with three seeds each, and against the predictor that all start from.
independent: true
values:
  accelerator: cpu
  devices: 1
  data_seed: 0  # of the training recordings and the predictor
  seeds: [0, 1, 2]  # of the token agents' fits
  episodes: 5000
  window: 8  # the mean length of the discovered segments
  predictor_steps: 1000
  behaviour_steps: 3000
  language_steps: 600
  baseline_steps: 3600  # more for the predictor: as many as the two fits above
  goals:
    [make_wood_pickaxe, make_stone_pickaxe, make_stone_pickaxe, place_furnace, make_wood_sword,
     make_stone_sword, collect_coal, place_plant, eat_cow, collect_drink]
  cuts: {sbd: "{segments}", fixed: "{windows}"}
  tasks: [stone_pickaxe, furnace]
  worlds: 100
  play_seed: 700
stages:
  data: >-
    record crafter --episodes {episodes} --seed {data_seed} --goals {goals} --steps 200
    --varied_starts 0.2 --noise 0.03 --out {here}
  predictor: >-
    fit --config vpt/crafter --data.root {data} --init_from crafter-vpt
    --seed_everything {data_seed} --trainer.max_steps {predictor_steps}
    --trainer.accelerator {accelerator} --trainer.devices {devices}
    --trainer.default_root_dir {here}
  # A forced mean length would cut a search off from what it finds, and so from its code.
  segments: segment {data} --checkpoint {predictor}/last.ckpt --report false --out {here}
  windows: segment {data} --method fixed --mean_length {window} --report false --out {here}
  for seed in seeds:
    for cut in cuts:
      behaviours: >-
        fit --config groot/fsq-crafter --data.root {data} --data.table {cut}
        --init_from {predictor}/last.ckpt --seed_everything {seed} --data.seed {seed}
        --trainer.max_steps {behaviour_steps} --trainer.accelerator {accelerator}
        --trainer.devices {devices} --trainer.default_root_dir {here}
      language: >-
        fit --config omnijarvis/crafter --data.root {data} --data.table {cut}
        --init_from {behaviours}/last.ckpt --seed_everything {seed} --data.seed {seed}
        --trainer.max_steps {language_steps} --trainer.accelerator {accelerator}
        --trainer.devices {devices} --trainer.default_root_dir {here}
      for task in tasks:
        tokens: >-
          play crafter/{task} --agent tokens --checkpoint {language}/last.ckpt --episodes {worlds}
          --seed {play_seed} --batch_size 100 --videos 1 --out {here}
  baseline: >-
    fit --config vpt/crafter --data.root {data} --init_from {predictor}/last.ckpt
    --seed_everything {data_seed} --trainer.max_steps {baseline_steps}
    --trainer.accelerator {accelerator} --trainer.devices {devices}
    --trainer.default_root_dir {here}
  for task in tasks:
    unconditional: >-
      play crafter/{task} --checkpoint {baseline}/last.ckpt --episodes {worlds} --seed {play_seed}
      --batch_size 100 --videos 1 --out {here}
