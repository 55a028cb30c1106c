# Build first: clang --target=wasm32-wasi -O2 -ffp-contract=off -o cartpole.wasm cartpole.c
name: cartpole-wasi
program: cartpole.wasm
parameters:
  kp: [5, 10, 15, 20, 30, 40, 60, 90]
  kd: [0, 1, 2, 3.5, 5, 7.5, 10, 15]
scenarios:
  theta0: [0.05, 0.1, 0.2, 0.3]
pass: balanced
metric: {name: steps, goal: maximize, reduce: sum}
