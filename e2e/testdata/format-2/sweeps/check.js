console.log(JSON.stringify({ low: JSON.parse(submission).eval.loss < 1 }));
