console.log("The answer is probably yes.");
