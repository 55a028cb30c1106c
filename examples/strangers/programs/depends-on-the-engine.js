// A comparator must return a number. With a boolean, the order is up to the engine.
const order = [3, 1, 2, 5, 4].sort((a, b) => a > b);
console.log(JSON.stringify({ ok: true, order }));
