# Plays the recorded samples again in two rooms, with no model:
#   inspect eval task.py && enqueue regrade.yaml
name: orders
task: {lasting: true, outputs: [answer.txt]}
candidates: {files: "logs/fanseal-*/attempts/*.jsonl"}
checker: check.js
pass: correct
limits: {time: 1m, memory: 2GiB}
