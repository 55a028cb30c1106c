program: trial.js
limits: {time: 300ms}
