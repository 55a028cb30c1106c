// Every run has a fresh sandbox, so no run finds the mark of another.
const found = "mark" in Object.prototype;
Object.prototype.mark = true;
console.log(JSON.stringify({ ok: !found }));
