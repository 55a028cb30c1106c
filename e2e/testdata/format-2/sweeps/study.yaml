program: bowl.js
parameters: {x: {uniform: [0, 5]}}
seeds: 4
metric: [{name: eval.loss, goal: minimize, reduce: iqm}, {name: cost, goal: minimize, reduce: p90}]
search: {method: halton, candidates: 8, halving: {first: 1, keep: 0.25}, confirm: {top: 2, seeds: 2}}
