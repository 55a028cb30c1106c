# How much damping brings a pendulum to rest soonest? It needs numpy and scipy in the python3 on your PATH.
#   enqueue examples/python-ode/sweep.yaml -bundle out
#   report out -extract trajectories       # writes trajectories/TRIAL/trajectory.npy
name: pendulum
program: pendulum.py
outputs: [trajectory.npy]     # kept, compared and signed
checker: settling.py          # finds them in outputs/, and prints the metrics
parameters:
  damping: [1, 4, 12]
scenarios:
  angle: [0.5, 2.5]
pass: at_rest
metric: {name: settling_time, goal: minimize}
limits: {time: 30s}
