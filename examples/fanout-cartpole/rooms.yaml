# Nine kinds of room. Those that cannot be reached sit out, and the page says why:
#   enqueue examples/fanout-cartpole/sweep.yaml -rooms examples/fanout-cartpole/rooms.yaml
# The sweep wants two engines, so each trial pairs wasm with one of the others.
rooms:
  - {name: wasm, provider: wasm, where: this machine}
  - {name: docker, provider: docker, image: "node:22-slim", where: this machine}
  - {name: gvisor, provider: docker, image: "node:22-slim", runtime: runsc, where: this machine}
  - {name: openshell, provider: openshell, endpoint: "https://localhost:17670", image: "node:22-slim"}
  - {name: k8s-runc, provider: agentsandbox, namespace: fanseal-rooms, warm_pool: runc}
  - {name: k8s-gvisor, provider: agentsandbox, namespace: fanseal-rooms, warm_pool: gvisor}
  - {name: k8s-kata, provider: agentsandbox, namespace: fanseal-rooms, warm_pool: kata}
  # The prices are examples. Put in those of your own plan.
  - {name: e2b, provider: e2b, template: base, usd_per_second: 0.000046}
  - {name: dockercloud, provider: dockercloud, image: "node:22-slim", usd_per_second: 0.00002}
