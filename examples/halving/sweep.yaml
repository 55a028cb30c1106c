name: halving
program: trial.js
parameters:
  kp: {uniform: [15, 80]}          # on the pole's angle
  kd: {uniform: [2, 20]}           # on its rate
  kx: {log_uniform: [0.2, 10]}     # on the cart's position
  kv: {log_uniform: [0.5, 10]}     # on its speed
  ki: {uniform: [0, 3]}            # on the position's integral, against the wind
  smoothing: {uniform: [0, 0.7]}   # of the measured rate
seeds: 16
metric: {name: cost, goal: minimize}
search:
  method: halton
  candidates: 256
  halving: {first: 1, keep: 0.25}
  confirm: {top: 5, seeds: 20}
