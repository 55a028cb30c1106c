candidates: {files: "programs/*"}
metric: {name: value, reduce: median}
agree: {differ_by: engine}
rooms: [quickjs, goja]
limits: {time: 2m, memory: 64MiB, output: 1KiB}
