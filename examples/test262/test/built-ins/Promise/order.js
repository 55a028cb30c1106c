/*---
description: An async test passes by calling $DONE.
flags: [async]
includes: [sameItems.js]
---*/
const seen = [];
Promise.resolve().then(() => seen.push("job")).then(() => sameItems(seen, ["script", "job"])).then($DONE, $DONE);
seen.push("script");
