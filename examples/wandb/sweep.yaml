# A W&B sweep file. Its script still calls wandb.init and wandb.log.
#   enqueue examples/wandb/sweep.yaml
program: train.py
method: random
run_cap: 12
metric:
  name: val/loss
  goal: minimize
parameters:
  epochs:
    values: [10, 40]
  optimizer:
    parameters:
      lr:
        distribution: log_uniform_values
        min: 0.001
        max: 0.3
      momentum:
        min: 0.0
        max: 0.9

# These lines are for fanseal: they put stand-in/wandb.py in the place of the real package.
files: [stand-in, line.py]
env: {PYTHONPATH: stand-in, SWEEP_PARAMS: "${params}"}
