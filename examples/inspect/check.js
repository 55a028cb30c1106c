// An attempt's file is named after its sample.
const [, region] = params.name.match(/-sample-(\w+)-/);
const target = `${region} ${{ north: 1749, south: 375 }[region]}`;
console.log(JSON.stringify({ correct: (submission["answer.txt"] ?? "").trim() === target }));
