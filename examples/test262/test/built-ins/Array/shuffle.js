/*---
description: No engine has this method, so all fail, and they agree.
---*/
assert.sameValue(typeof Array.prototype.shuffle, "function");
