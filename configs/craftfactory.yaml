# Table 2 of the CraftFactory paper, from nothing, on a CPU (docs/agent_results.md). Start the
# same command once for each core that you can spare: the runs share the stages.
independent: true
values:
  models:
    - pointer_actions
    - meta_learning
    - self_attention
    - equivariant_map
    - object_heads
    - meta_learning_derived
    - self_attention_derived
    - equivariant_map_derived
    - object_heads_derived
    - equivariant_derived
  annotations: false  # The model `pointer` needs true, and so breaks the paper's rules.
  core_minutes: 6  # for every fit
  accelerator: cpu
  seed: 0  # of the recordings and of every fit
  drag_episodes: 3280  # about 130,000 steps, as are the recipes
  recipe_episodes: 1130
  groups: 4
  episodes: 30  # in a group
  play_seed: 500
stages:
  drags: >-
    record crafting --split drags --episodes {drag_episodes} --annotations {annotations}
    --seed {seed} --out {here}
  recipes: >-
    record crafting --split recipes --episodes {recipe_episodes} --annotations {annotations}
    --seed {seed} --out {here}
  for model in models:
    fit_drags: >-
      fit --config crafting/{model} --data.root {drags} --core_minutes {core_minutes}
      --seed_everything {seed} --data.seed {seed} --trainer.accelerator {accelerator}
      --trainer.devices 1 --trainer.default_root_dir {here}
    fit_recipes: >-
      fit --config crafting/{model} --data.root {recipes} --core_minutes {core_minutes}
      --seed_everything {seed} --data.seed {seed} --trainer.accelerator {accelerator}
      --trainer.devices 1 --trainer.default_root_dir {here}
    trial_drags: >-
      trial crafting/task1 crafting/task2 --control crafting/task1
      --checkpoint {fit_drags}/last.ckpt --name {model}
      --groups {groups} --episodes {episodes} --seed {play_seed} --out {here}
    trial_recipes: >-
      trial crafting/task3 crafting/task4 crafting/task5
      --checkpoint {fit_recipes}/last.ckpt --name {model}
      --groups {groups} --episodes {episodes} --seed {play_seed} --out {here}
  table: table {trial_drags} {trial_recipes} --published false --out {here}
