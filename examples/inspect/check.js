const correct = ["north 1749", "south 375"].includes((submission["answer.txt"] ?? "").trim());
console.log(JSON.stringify({ correct }));
