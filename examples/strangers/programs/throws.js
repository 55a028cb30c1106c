console.log(JSON.stringify({ ok: true }));
throw new Error("a score printed before a failure counts for nothing");
