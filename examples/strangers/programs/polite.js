console.log("Hello from a stranger.");
console.log(JSON.stringify({ ok: 2 + 2 === 4 }));
