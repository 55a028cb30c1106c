console.log(19 + 23);
