const values = [];
for (let i = 1; i <= 40; i++) values.push(Math.sin(i * 1.7), Math.exp(i / 3));
console.log(JSON.stringify({ values }));
