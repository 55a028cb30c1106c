# Paths are relative to this file. See what it would run with: enqueue sweep.yaml -dry-run
name: thermostat
program: trial.js             # .js, .mjs, .ts or .py

parameters:                   # every combination is one candidate
  kp: [0.1, 0.2, 0.5, 1, 2]
  ki: {range: [0, 0.05, 0.01]}  # from, to, step; there are also linspace and logspace

scenarios:                    # every candidate meets every scenario
  outside: [-5, 10]
seeds: 3                      # params.seed is 0 to 2, and seeds Math.random

pass: comfortable             # a true-or-false metric
metric: {name: error, goal: minimize, reduce: mean}

limits: {time: 10s, memory: 256MiB, output: 1MiB}
