candidates: {files: "sums/*.js"}
checker: check.py
checker_files: [answer.txt]
pass: right
metric: {name: error, goal: minimize, reduce: max}
controls: {must_pass: [off-by-one.js], must_fail: [zero.js]}
agree: {copies: all}
math: native
limits: {time: 2m}
