/*---
description: goja has no Atomics, so the engines disagree.
flags: [onlyStrict]
---*/
const cells = new Int32Array(new SharedArrayBuffer(4));
Atomics.add(cells, 0, 5);
assert.sameValue(cells[0], 5);
