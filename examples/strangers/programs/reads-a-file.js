// An import resolves only among the declared files, never from disk.
import sweep from "../sweep.yaml";
console.log(JSON.stringify({ ok: sweep.length > 0 }));
