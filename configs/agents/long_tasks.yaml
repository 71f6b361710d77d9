# The table of long Crafter tasks, from nothing, on a CPU (docs/agents.md). Each agent plays with a
# controller trained on discovered segments, and with one trained on fixed windows of their length.
independent: true
values:
  accelerator: cpu
  devices: 1
  seed: 7  # of the training recordings and of every fit
  episodes: 1000
  mean_length: 7  # Events alone give nearly 9.
  predictor_steps: 1500
  mineclip_steps: 1000
  prior_steps: 800
  policy_steps: 6000
  skills:
    [collect_wood, collect_stone, collect_coal, collect_iron, collect_sapling, collect_drink,
     eat_cow, place_table, place_furnace, make_wood_pickaxe, make_stone_pickaxe, make_iron_pickaxe,
     make_wood_sword, make_stone_sword]
  cuts: {sbd: "{predictor}/segments", fixed: "{windows}"}
  tasks: [wood_pickaxe, stone_pickaxe, furnace, iron_pickaxe, diamond]
  agents: [planner, flat]
  worlds: 100
  play_seed: 700
stages:
  for agent in agents:
    for task in tasks:
      bundled: >-
        play crafter/{task} --agent {agent} --checkpoint crafter-steve1 --episodes {worlds}
        --seed {play_seed} --batch_size 100 --videos 2 --out {here}
  data: >-
    record crafter --episodes {episodes} --seed {seed} --steps 200 --climb 0.4 --skills {skills}
    --out {here}
  predictor: >-
    fit --config vpt/crafter --data.root {data} --init_from crafter-vpt --seed_everything {seed}
    --trainer.max_steps {predictor_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator}
    --trainer.callbacks+ craftzoo.callbacks.boundaries.SkillBoundaries
    --trainer.callbacks.mean_length {mean_length} --trainer.default_root_dir {here}
  windows: segment {data} --method fixed --mean_length {mean_length} --report false --out {here}
  # MineCLIP and the prior learn from events alone, so that they favour neither way of cutting.
  mineclip: >-
    fit --config mineclip/crafter --data.root {data} --init_from {predictor}/last.ckpt
    --seed_everything {seed} --trainer.max_steps {mineclip_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
  embeddings: embed {data} --checkpoint {mineclip}/last.ckpt --out {here}
  prior: >-
    fit --config prior/crafter --data.root {data} --data.embeddings {embeddings}
    --seed_everything {seed} --trainer.max_steps {prior_steps} --trainer.devices {devices}
    --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
  for cut in cuts:
    steve1: >-
      fit --config steve1/crafter --data.root {data} --data.table {cut}
      --data.embeddings {embeddings} --init_from {predictor}/last.ckpt
      --mineclip {mineclip}/last.ckpt --prior {prior}/last.ckpt --seed_everything {seed}
      --trainer.max_steps {policy_steps} --trainer.devices {devices}
      --trainer.accelerator {accelerator} --trainer.default_root_dir {here}
    for task in tasks:
      planner: >-
        play crafter/{task} --agent planner --checkpoint {steve1}/last.ckpt --episodes {worlds}
        --seed {play_seed} --batch_size 100 --videos 2 --out {here}
