console.log(JSON.stringify({ lines: submission.tally.split("\n").length - 1 }));
