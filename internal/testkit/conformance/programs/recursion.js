const down = (n) => down(n + 1) + 1;
console.log(down(0));
