program: bowl.js
metric: {name: eval.loss, goal: minimize}
search: {confirm: {top: 1, seeds: 2}}
seeds: 1
