# A Python trial with a helper and a data file.
#   enqueue examples/python-fit/sweep.yaml
name: python-fit
program: trial.py
files: [smoothing.py, demand.csv]
parameters:
  alpha: [0.2, 0.5, 0.8]
  beta: [0, 0.1, 0.3]
scenarios:
  noise: [0, 5]
metric: {name: rmse, goal: minimize}
