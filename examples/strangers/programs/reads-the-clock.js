// Counts to the next millisecond, a few times over: no two runs get the same.
const counts = [];
while (counts.length < 8) {
  let count = 0;
  for (const now = Date.now(); Date.now() === now; ) count++;
  counts.push(count);
}
console.log(JSON.stringify({ ok: true, at: Date.now(), counts }));
