program: bowl.js
parameters: {x: [1, 2]}
checker: check.js
pass: low
