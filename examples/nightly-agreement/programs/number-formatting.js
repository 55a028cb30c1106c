for (const x of [0.1 + 0.2, 1e21, 1e-7, 123456.789, 5e-324, 2 / 3]) {
  console.log(String(x), x.toFixed(3), x.toPrecision(4), x.toExponential(2));
}
