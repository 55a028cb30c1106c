# Programs that misbehave, one of each kind. It exits 1, since two of them disagree.
name: strangers
candidates: {files: "programs/*.js"}
pass: ok
limits: {time: 3s, memory: 64MiB, output: 64KiB}
