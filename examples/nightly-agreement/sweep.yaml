# Do the engines agree? Every program runs in every room, on the engine's own maths.
# With neither pass nor metric, the sweep only compares bytes.
name: nightly-agreement
candidates: {files: "programs/*.js"}
rooms: [quickjs, goja, wasm]
agree: {copies: all}
math: native
