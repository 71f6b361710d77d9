# The whole STEVE-1 recipe, from nothing to an agent that follows text in Crafter, on a CPU
# (docs/steve1.md). The policy sees only the segments that the predictor discovers.
values:
  accelerator: cpu
  devices: 1
  seed: 0  # of the training recordings and of every fit
  episodes: 1000
  mean_length: 6
  predictor_steps: 2500
  mineclip_steps: 1000
  prior_steps: 800
  policy_steps: 5000
  prompt_episodes: 40
  tasks: [crafter]
  worlds: 40  # for each task and prompt
  play_seed: 0
  sweep: [0, 0.5, 1, 2, 4]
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
    fit --config vpt/crafter --data.root {data} --seed_everything {seed}
    --trainer.max_steps {predictor_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator}
    --trainer.callbacks+ craftzoo.callbacks.boundaries.SkillBoundaries
    --trainer.callbacks.mean_length {mean_length} --trainer.default_root_dir {here}
  mineclip: >-
    fit --config mineclip/crafter --data.root {data} --data.table {predictor}/segments
    --init_from {predictor}/last.ckpt --seed_everything {seed}
    --trainer.max_steps {mineclip_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator}
    --trainer.default_root_dir {here}
  embeddings: embed {data} --checkpoint {mineclip}/last.ckpt --out {here}
  prior: >-
    fit --config prior/crafter --data.root {data} --data.table {predictor}/segments
    --data.embeddings {embeddings} --seed_everything {seed}
    --trainer.max_steps {prior_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
  policy: >-
    fit --config steve1/crafter --data.root {data} --data.table {predictor}/segments
    --data.embeddings {embeddings} --init_from {predictor}/last.ckpt
    --mineclip {mineclip}/last.ckpt --prior {prior}/last.ckpt --seed_everything {seed}
    --trainer.max_steps {policy_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
  play_video: >-
    matrix {tasks} --checkpoint {policy}/last.ckpt --prompts {held_out} --sweep {sweep}
    --episodes {worlds} --seed {play_seed} --out {here}
  play_text: >-
    matrix {tasks} --checkpoint {policy}/last.ckpt --sweep {sweep}
    --episodes {worlds} --seed {play_seed} --out {here}
