# Four problems in HumanEval's format, and two entrants with three samples of each.
suite: {format: humaneval, path: problems.jsonl}
samples: {careful: careful.jsonl, hasty: hasty.jsonl}
pass_at: [1, 3]
