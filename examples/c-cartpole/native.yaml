# Build first: cc -O2 -ffp-contract=off -o cartpole cartpole.c -lm
name: cartpole-native
command: [./cartpole, "${args}"]
files: [cartpole]
parameters:
  kp: [5, 10, 15, 20, 30, 40, 60, 90]
  kd: [0, 1, 2, 3.5, 5, 7.5, 10, 15]
scenarios:
  theta0: [0.05, 0.1, 0.2, 0.3]
pass: balanced
metric: {name: steps, goal: maximize, reduce: sum}
