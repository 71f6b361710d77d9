# The token agent in Crafter, from nothing, on a CPU (docs/agents.md): once on discovered segments,
# once on fixed windows of their length, and against the predictor that both start from.
independent: true
values:
  accelerator: cpu
  devices: 1
  seed: 0  # of the training recordings and of every fit
  episodes: 2500
  mean_length: 6
  predictor_steps: 4000
  behaviour_steps: 4000
  language_steps: 800
  baseline_steps: 4800  # more for the predictor: as many as the two fits above
  goals:
    [make_wood_pickaxe, make_stone_pickaxe, make_stone_pickaxe, place_furnace, make_wood_sword,
     make_stone_sword, collect_coal, place_plant, eat_cow, collect_drink]
  cuts: {sbd: "{predictor}/segments", fixed: "{windows}"}
  tasks: [wood_pickaxe, stone_pickaxe, furnace]
  worlds: 100
  play_seed: 700
stages:
  data: >-
    record crafter --episodes {episodes} --seed {seed} --goals {goals} --steps 200
    --varied_starts 0.2 --noise 0.03 --out {here}
  predictor: >-
    fit --config vpt/crafter --data.root {data} --seed_everything {seed} --data.seed {seed}
    --trainer.max_steps {predictor_steps}
    --trainer.accelerator {accelerator} --trainer.devices {devices}
    --trainer.callbacks+ craftzoo.callbacks.boundaries.SkillBoundaries
    --trainer.callbacks.mean_length {mean_length} --trainer.default_root_dir {here}
  windows: segment {data} --method fixed --mean_length {mean_length} --report false --out {here}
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
        --seed {play_seed} --batch_size 100 --videos 2 --out {here}
  baseline: >-
    fit --config vpt/crafter --data.root {data} --init_from {predictor}/last.ckpt
    --seed_everything {seed} --data.seed {seed} --trainer.max_steps {baseline_steps}
    --trainer.accelerator {accelerator} --trainer.devices {devices}
    --trainer.default_root_dir {here}
  for task in tasks:
    unconditional: >-
      play crafter/{task} --checkpoint {baseline}/last.ckpt --episodes {worlds} --seed {play_seed}
      --batch_size 100 --videos 2 --out {here}
