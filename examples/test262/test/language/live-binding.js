/*---
description: A module imports a fixture. goja has no modules, so it declines.
flags: [module]
---*/
import { count, increment } from "./counter_FIXTURE.js";
increment();
assert.sameValue(count, 1);
