console.log(19 + 24);
