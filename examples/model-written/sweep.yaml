# Free-form controllers, scored by a checker that never runs their code.
# The controllers were written by a language model, and labels.jsonl is model-labelled.
name: model-written
candidates: {files: "controllers/*.js", labels: labels.jsonl}
program: driver.js
checker: check.js
controls: {must_pass: [controls/lqr.js], must_fail: [controls/zero.js]}
scenarios:
  theta0: [0.05, 0.15, 0.3]
pass: balanced
metric: {name: cost, goal: minimize, reduce: mean}
limits: {time: 3s}
