// No room has a network, and the embedded engines have no way to ask for one.
const request = new XMLHttpRequest();
console.log(JSON.stringify({ ok: request !== null }));
