task: {workdir: /task, outputs: [answer.txt], session_time: 10m}
candidates: {files: "attempts/*.jsonl"}
controls: {must_fail: [wrong.jsonl]}
checker: check.js
pass: right
min_isolation: container
limits: {time: 2m, output: 1KiB}
budget: {usd: 10}
