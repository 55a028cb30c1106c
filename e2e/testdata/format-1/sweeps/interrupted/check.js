for (const end = Date.now() + 200; Date.now() < end; );
console.log(JSON.stringify({ value: Number(submission) }));
