// submission holds the task's output files, by path. Nothing else leaves the attempt's sandbox.
import expected from "./expected.json";

const correct = (submission["answer.txt"] ?? "").trim() === `${expected.region} ${expected.cents}`;
console.log(JSON.stringify({ correct, score: correct ? 1 : 0 }));
