task: {image: fanseal.test/full, outputs: [answer.txt]}
candidates: {files: "answers.jsonl"}
limits: {time: 2m}
