values:
  accelerator: cpu
  devices: 1
  seed: 7  # of the training recordings and of every fit
  episodes: 700
  steps: 900
stages:
  data: record crafter/achievements --episodes {episodes} --seed {seed} --steps {steps} --out {here}
