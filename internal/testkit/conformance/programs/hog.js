// Each array takes a mebibyte or more in every engine.
const row = Array.from({ length: 1 << 17 }, (_, i) => i + 0.5);
const kept = [];
while (kept.length < Number(ARG)) kept.push(row.slice());
console.log("kept", kept.length);
while (kept.length); // until a room that polls has seen it
