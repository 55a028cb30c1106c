task: {outputs: [answer.txt], session_time: 3s}
candidates: {files: "sleeps.jsonl"}
limits: {time: 2s}
