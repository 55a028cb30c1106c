task: {outputs: [tally], session_time: 10m}
candidates: {files: "counts.jsonl"}
checker: check.js
metric: {name: lines, reduce: min}
limits: {time: 2m}
budget: {usd: 10}
