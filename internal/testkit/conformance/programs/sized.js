console.log("x".repeat(Number(ARG) - 1));
