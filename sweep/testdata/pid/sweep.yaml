program: trial.js
parameters:
  kp: [5, 10]
  kd: {range: [0.1, 0.3, 0.1]}
seeds: 2
metric: {name: error, goal: minimize}
