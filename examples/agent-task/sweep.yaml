# Recorded attempts at a task, each played in two rooms and scored in a fresh sandbox:
#   enqueue examples/agent-task/sweep.yaml -rooms examples/agent-task/rooms.yaml
name: agent-task
task:
  files: task
  setup: ["chmod +x revenue.sh"]
  workdir: /work
  outputs: [answer.txt]
  session_time: 2m
candidates: {files: "attempts/*.jsonl"}
checker: check.js
checker_files: [expected.json]
controls:
  must_pass: [controls/reference.jsonl]
  must_fail: [controls/wrong-answer.jsonl, controls/untouched.jsonl]
pass: correct
metric: {name: score, goal: maximize}
limits: {time: 20s}
