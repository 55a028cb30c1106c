// Prints every result that should be exact and is not.
function expect(what, got, want) {
  if (!Object.is(got, want)) console.log(what, "is", got, "not", want);
}

for (let n = -307; n <= 308; n++) {
  expect(`10 ** ${n}`, 10 ** n, Number(`1e${n}`));
  expect(`log10(1e${n})`, Math.log10(Number(`1e${n}`)), n);
}
for (let n = -1074, x = 5e-324; n <= 1023; n++, x *= 2) {
  expect(`2 ** ${n}`, 2 ** n, x);
  expect(`log2(2 ** ${n})`, Math.log2(x), n);
}
for (let n = 1; n <= 300; n++) {
  expect(`cbrt(-${n} cubed)`, Math.cbrt(-n * n * n), -n);
  expect(`(-${n}) ** 5`, (-n) ** 5, -n * n * n * n * n);
  expect(`${n} squared ** 1.5`, (n * n) ** 1.5, n * n * n);
  expect(`hypot of triple ${n}`, Math.hypot(2 * n + 1, 2 * n * (n + 1)), 2 * n * (n + 1) + 1);
}
expect("hypot(3, 4)", Math.hypot(3, 4), 5);
expect("exp(1)", Math.exp(1), Math.E);
expect("log(E)", Math.log(Math.E), 1);
expect("log(2)", Math.log(2), Math.LN2);
expect("log(10)", Math.log(10), Math.LN10);
expect("4 atan(1)", 4 * Math.atan(1), Math.PI);
expect("acos(-1)", Math.acos(-1), Math.PI);
expect("2 asin(1)", 2 * Math.asin(1), Math.PI);
expect("sin(PI / 2)", Math.sin(Math.PI / 2), 1);
expect("cos(PI)", Math.cos(Math.PI), -1);
expect("sin(PI)", Math.sin(Math.PI), 1.2246467991473532e-16);
// No double is nearer than this one to a multiple of pi/2.
expect("cos at the worst case", Math.cos(6381956970095103 * 2 ** 797), -4.687165924254628e-19);
expect("a constant power", 1.1 ** 7.3, Math.pow(Number("1.1"), 7.3));
expect("2n ** 64n", 2n ** 64n, 18446744073709551616n);
expect("boxed BigInts", Object(3n) ** Object(2n), 9n);
console.log("checked");
