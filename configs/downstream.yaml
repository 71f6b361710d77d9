# Do better segments make better agents? The same GROOT and the same STEVE-1, trained on each way of
# cutting the same recordings, then played on Crafter's atomic tasks (docs/results.md).
independent: true
values:
  accelerator: cpu
  devices: 1
  seed: 7  # of the recordings, and of the predictor, MineCLIP and prior that all arms share
  groot_seeds: [1, 2, 3]
  steve1_seeds: [1]
  episodes: 1000
  skill_length: 8  # The true segments average 8.3 steps.
  sbd_length: 6  # Events alone give 8.4, so with surprise as well it must be less.
  predictor_steps: 2500
  mineclip_steps: 1000
  prior_steps: 800
  groot_steps: 2500
  steve1_steps: 2500
  prompt_episodes: 40
  tasks: [crafter]
  worlds: 40  # for each task
  play_seed: 601
  skills:
    [collect_wood, collect_stone, collect_coal, collect_sapling, collect_drink, eat_cow,
     place_table, make_wood_pickaxe]
  arms:  # each one's segment table
    fixed_128: "{cut_128}"
    fixed_mean: "{cut_mean}"
    events: "{cut_events}"
    loss: "{cut_loss}"
    loss_and_events: "{predictor}/segments"
    sbd_plus: "{cut_plus}"
    truth: "{data}/truth.jsonl"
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
    --trainer.callbacks.mean_length {sbd_length} --trainer.default_root_dir {here}
  mineclip: >-
    fit --config mineclip/crafter --data.root {data} --data.table {predictor}/segments
    --init_from {predictor}/last.ckpt --seed_everything {seed}
    --trainer.max_steps {mineclip_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
  embeddings: embed {data} --checkpoint {mineclip}/last.ckpt --out {here}
  prior: >-
    fit --config prior/crafter --data.root {data} --data.table {predictor}/segments
    --data.embeddings {embeddings} --seed_everything {seed}
    --trainer.max_steps {prior_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator} --trainer.default_root_dir {here}

  cut_128: segment {data} --method fixed --mean_length 128 --report false --out {here}
  cut_mean: segment {data} --method fixed --mean_length {skill_length} --report false --out {here}
  cut_events: segment {data} --method events --report false --out {here}
  cut_loss: >-
    segment {data} --checkpoint {predictor}/last.ckpt --events false --mean_length {skill_length}
    --cache {predictor}/segments/features --report false --out {here}
  cut_plus: >-
    segment {data} --checkpoint {predictor}/last.ckpt --method sbd-plus --mean_length {skill_length}
    --cache {predictor}/segments/features --report false --out {here}

  for table in arms:
    boundaries: score {table} --truth {data} --out {here}
    for groot_seed in groot_seeds:
      # Short rows keep the frames of a batch alike across arms. Each has its whole segment's goal.
      groot: >-
        fit --config groot/crafter --data.root {data} --data.table {table} --data.max_length 8
        --init_from {predictor}/last.ckpt --seed_everything {groot_seed} --data.seed {groot_seed}
        --trainer.max_steps {groot_steps} --trainer.devices {devices}
        --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
      play_groot: >-
        matrix {tasks} --checkpoint {groot}/last.ckpt --prompts {held_out} --wrong_prompts mixed
        --episodes {worlds} --seed {play_seed} --out {here}
    for steve1_seed in steve1_seeds:
      steve1: >-
        fit --config steve1/crafter --data.root {data} --data.table {table} --data.max_length 200
        --data.embeddings {embeddings} --init_from {predictor}/last.ckpt
        --mineclip {mineclip}/last.ckpt --prior {prior}/last.ckpt
        --seed_everything {steve1_seed} --data.seed {steve1_seed}
        --trainer.max_steps {steve1_steps} --trainer.devices {devices}
        --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
      play_steve1: >-
        matrix {tasks} --checkpoint {steve1}/last.ckpt --wrong_prompts mixed
        --episodes {worlds} --seed {play_seed} --out {here}

  groot_table: compare {play_groot} --out {here}
  steve1_table: compare {play_steve1} --out {here}
