known:
  - params: {problem: test/built-ins/Atomics}
    rooms: [goja]
    reason: goja has no shared memory.
