/*---
description: A test with no flags runs twice, as sloppy and as strict code.
includes: [sameItems.js]
---*/
sameItems([1, 2, 3].reverse(), [3, 2, 1]);
