let factorial = 1n;
for (let n = 2n; n <= 40n; n++) factorial *= n;
console.log(factorial, factorial % 1000000007n, -7n / 2n, BigInt.asIntN(8, 200n));
