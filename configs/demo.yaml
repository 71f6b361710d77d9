# From nothing to an agent that follows a video, in Crafter, on a CPU (docs/tutorial.md).
values:
  accelerator: cpu
  devices: 1
  seed: 0  # of the training recordings and of both fits
  episodes: 1000
  method: sbd-plus
  mean_length: 8
  predictor_steps: 2500
  policy_steps: 5000
  prompt_episodes: 40
  worlds: 40  # for each task and prompt
  play_seed: 0
  skills:
    [collect_wood, collect_stone, collect_coal, collect_sapling, collect_drink, eat_cow,
     place_table, make_wood_pickaxe]
stages:
  data: >-
    record crafter --episodes {episodes} --seed {seed} --skills {skills} --daylight true
    --out {here}
  held_out: >-
    record crafter --episodes {prompt_episodes} --seed 1000 --skills {skills} --daylight true
    --out {here}
  predictor: >-
    fit --config vpt/crafter --data.root {data} --seed_everything {seed} --data.seed {seed}
    --trainer.max_steps {predictor_steps}
    --trainer.accelerator {accelerator} --trainer.devices {devices}
    --trainer.callbacks+ craftzoo.callbacks.boundaries.SkillBoundaries
    --trainer.callbacks.method {method} --trainer.callbacks.mean_length {mean_length}
    --trainer.default_root_dir {here}
  policy: >-
    fit --config groot/crafter --data.root {data} --data.table {predictor}/segments
    --init_from {predictor}/last.ckpt --seed_everything {seed} --data.seed {seed}
    --trainer.max_steps {policy_steps}
    --trainer.accelerator {accelerator} --trainer.devices {devices}
    --trainer.default_root_dir {here}
  play: >-
    matrix crafter --checkpoint {policy}/last.ckpt --prompts {held_out}
    --baseline {predictor}/last.ckpt --episodes {worlds} --seed {play_seed} --out {here}
