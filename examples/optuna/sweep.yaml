# Optuna chooses kp, ki and smoothing: python tune.py, or python -m fanseal.optuna sweep.yaml -n-trials 200
name: cruise control
program: trial.js
parameters:
  kp: {log_uniform: [0.01, 10]}
  ki: {log_uniform: [0.001, 1]}
  smoothing: {uniform: [0, 0.95]}
scenarios:
  slope: [-0.03, 0.05]
seeds: 2
metric: {name: cost, goal: minimize}
