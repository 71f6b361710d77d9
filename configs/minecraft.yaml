# The paper's first three stages on contractor recordings, with models small enough for a CPU:
#   craftzoo run minecraft --set recordings=path/to/recordings --out runs/minecraft
values:
  recordings: null
  predictor_config: vpt/small
  policy_config: groot/small
  mean_length: 100
  devices: 1
  fit_options: []  # for both fits, such as [--trainer.max_steps, 100]
stages:
  data: pack {recordings} --out {here}
  predictor: >-
    fit --config {predictor_config} --data.root {data} --trainer.devices {devices} {fit_options}
    --trainer.callbacks+ craftzoo.callbacks.boundaries.SkillBoundaries
    --trainer.callbacks.mean_length {mean_length} --trainer.default_root_dir {here}
  policy: >-
    fit --config {policy_config} --data.root {data} --data.table {predictor}/segments
    --trainer.devices {devices} {fit_options} --trainer.default_root_dir {here}
