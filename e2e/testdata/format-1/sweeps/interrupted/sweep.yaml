program: trial.js
files: [square.js]
checker: check.js
parameters: {n: [1, 2, 3]}
scenarios: [{offset: 0}, {offset: 1, label: "<odd>"}]
metric: {name: value, reduce: sum}
agree: {differ_by: provider}
limits: {time: 2m}
