console.log(JSON.stringify({ right: submission["answer.txt"] === "42" }));
