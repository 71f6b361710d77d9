# The planner's policy for Crafter, from nothing, on a CPU (docs/agents.md). It learns from a script's
# recordings, then from corrections of its own play, then from its own successes. All of that is done
# twice: on discovered segments, and on fixed windows of about their length.
independent: true
values:
  accelerator: cpu
  devices: 1
  precision: 32-true  # bf16-mixed is faster on a CPU that has bfloat16.
  seed: 7  # of the demonstrator's recordings and of every fit
  episodes: 700
  own_episodes: 512  # in each round of corrections
  practice_episodes: 1500
  success_episodes: 128
  window: 11  # near the discovered segments, which average 9.1 frames
  predictor_steps: 1000
  mineclip_steps: 1500
  prior_steps: 800
  policy_steps: 4000
  correction_steps: 6000
  success_steps: 300
  cuts: {sbd: "{segments}", fixed: "{windows}"}
  tasks: [achievements, stone_pickaxe, iron_pickaxe, diamond]
  worlds: 100
  play_seed: 700
stages:
  data: record crafter/achievements --episodes {episodes} --seed {seed} --steps 900 --out {here}
  predictor: >-
    fit --config vpt/crafter --data.root {data} --init_from crafter-vpt --seed_everything {seed}
    --trainer.max_steps {predictor_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
  segments: segment {data} --checkpoint {predictor}/last.ckpt --report false --out {here}
  windows: segment {data} --method fixed --mean_length {window} --report false --out {here}
  # MineCLIP and the prior learn from events alone, so that they favour neither way of cutting.
  mineclip: >-
    fit --config mineclip/crafter --data.root {data} --data.balance 0.7
    --init_from {predictor}/last.ckpt --seed_everything {seed} --trainer.max_steps {mineclip_steps}
    --trainer.devices {devices} --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
  embeddings: embed {data} --checkpoint {mineclip}/last.ckpt --out {here}
  prior: >-
    fit --config prior/crafter --data.root {data} --data.balance 0.7 --data.embeddings {embeddings}
    --seed_everything {seed} --trainer.max_steps {prior_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
  for cut in cuts:
    cloned: >-
      fit --config steve1/survival --data.root {data} --data.table {cut}
      --data.embeddings {embeddings} --mineclip {mineclip}/last.ckpt --prior {prior}/last.ckpt
      --seed_everything {seed} --trainer.max_steps {policy_steps} --trainer.precision {precision}
      --trainer.devices {devices} --trainer.accelerator {accelerator}
      --trainer.default_root_dir {here}
    corrections1: >-
      record crafter/achievements --agent planner --checkpoint {cloned}/last.ckpt --corrections true
      --assist 0.8 --episodes {own_episodes} --seed 101 --steps 900 --out {here}
    corrected1: >-
      fit --config steve1/survival --data.root {corrections1} --init_from {cloned}/last.ckpt
      --seed_everything {seed} --trainer.max_steps {correction_steps}
      --trainer.precision {precision} --trainer.devices {devices}
      --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
    corrections2: >-
      record crafter/achievements --agent planner --checkpoint {corrected1}/last.ckpt
      --corrections true --assist 0.4 --episodes {own_episodes} --seed 102 --steps 900 --out {here}
    # A diamond is on screen too seldom for the policy to learn what one looks like.
    practice: >-
      record crafter/dig_diamond --agent planner --checkpoint {corrected1}/last.ckpt
      --corrections true --assist 0.7 --episodes {practice_episodes} --seed 104 --out {here}
    mixed2: pack {corrections2} {practice} --out {here}
    corrected2: >-
      fit --config steve1/survival --data.root {mixed2} --init_from {corrected1}/last.ckpt
      --model.learning_rate 2e-3 --seed_everything {seed} --trainer.max_steps {correction_steps}
      --trainer.precision {precision} --trainer.devices {devices}
      --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
    corrections3: >-
      record crafter/achievements --agent planner --checkpoint {corrected2}/last.ckpt
      --corrections true --episodes {own_episodes} --seed 103 --steps 900 --out {here}
    mixed3: pack {corrections3} {practice} --out {here}
    corrected3: >-
      fit --config steve1/survival --data.root {mixed3} --init_from {corrected2}/last.ckpt
      --model.learning_rate 1e-3 --seed_everything {seed} --trainer.max_steps {correction_steps}
      --trainer.precision {precision} --trainer.devices {devices}
      --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
    successes: >-
      record crafter/achievements --agent planner --checkpoint {corrected3}/last.ckpt
      --episodes {success_episodes} --seed 105 --steps 900 --out {here}
    tuned: >-
      fit --config steve1/survival --data.root {successes} --data.table {successes}/successes.jsonl
      --init_from {corrected3}/last.ckpt --model.learning_rate 5e-5 --seed_everything {seed}
      --trainer.max_steps {success_steps} --trainer.precision {precision}
      --trainer.devices {devices} --trainer.accelerator {accelerator}
      --trainer.default_root_dir {here}
    planner_cloned: >-
      play crafter/achievements --agent planner --checkpoint {cloned}/last.ckpt --episodes {worlds}
      --seed {play_seed} --batch_size 100 --videos 0 --out {here}
    planner_corrected: >-
      play crafter/achievements --agent planner --checkpoint {corrected3}/last.ckpt
      --episodes {worlds} --seed {play_seed} --batch_size 100 --videos 0 --out {here}
    for task in tasks:
      planner: >-
        play crafter/{task} --agent planner --checkpoint {tuned}/last.ckpt --episodes {worlds}
        --seed {play_seed} --batch_size 100 --videos 1 --out {here}
    flat: >-
      play crafter/achievements --agent flat --checkpoint {tuned}/last.ckpt --episodes {worlds}
      --seed {play_seed} --batch_size 100 --videos 0 --out {here}
  for task in tasks:
    demonstrator: >-
      play crafter/{task} --agent demonstrator --episodes {worlds} --seed {play_seed} --videos 0
      --out {here}
