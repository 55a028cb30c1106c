# Three tasks in Harbor's format, with their own solutions and two agents' attempts. It needs Docker:
#   enqueue examples/harbor/sweep.yaml
name: harbor
suite: {format: harbor, path: tasks}
samples:
  oracle: solution
  careful: attempts/careful
  hasty: attempts/hasty
