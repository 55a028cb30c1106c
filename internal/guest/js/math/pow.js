// x^n for a finite x > 0 and an integer n with 0 < |n| <= 1024, by squaring
// pairs. It rounds once, so 10 ** -5 is the literal 1e-5.
function integerPower(x, n) {
  const count = n < 0 ? -n : n;
  let shift = 0;
  if (count > 16 || x < 1e-15 || x > 1e15) {
    x = mantissa(x);
    shift = twos * n;
    if (shift > 2000 || shift < -2000) return shift > 0 ? Infinity : 0;
  }
  let bit = 1, y = x;
  while (bit + bit <= count) bit += bit;
  tail = 0;
  while (bit >>= 1) {
    y = times(y, tail, y, tail);
    if (count & bit) y = times(y, tail, x, 0);
  }
  if (n < 0) y = over(1, 0, y, tail);
  y += tail;
  // Taking the mantissa again keeps a subnormal result from being rounded twice more.
  return shift ? scaleAny(mantissa(y), shift + twos) : y;
}

function scaleAny(m, n) {
  return n > 1100 ? Infinity : n < -1100 ? 0 : scale(m, n);
}

// x^y for x >= 0 and a y that is neither zero nor NaN.
function positivePower(x, y) {
  if (x === 1) return y - y + 1;
  if (x === 0 || x === Infinity || y > 1e20 || y < -1e20) return x > 1 === y > 0 ? Infinity : 0;
  if (y === 0.5) return sqrt(x);
  if (y >= -1024 && y <= 1024 && y === (y | 0)) return integerPower(x, y);
  return expScaled(times(logPair(x, 0, true), tail, y, 0), tail, 0);
}

function pow(x, y) {
  x = +x;
  y = +y;
  if (y === 2) return x * x;
  if (y === 0) return 1;
  if (x !== x || y !== y) return NaN;
  if (x > 0 || 1 / x > 0) return positivePower(x, y);
  // Every double from 2^53 up is even, and infinities count as even.
  const parity = y > 1e16 || y < -1e16 ? 0 : y % 2;
  if (parity === 1 || parity === -1) return -positivePower(-x, y);
  return parity === 0 || x === 0 || x === -Infinity ? positivePower(-x, y) : NaN;
}

// The operator **. Negation makes a number of any operand but a BigInt.
function power(x, y) {
  if (typeof x === "number" && typeof y === "number") return pow(x, y);
  x = -x;
  y = -y;
  return typeof x === "bigint" || typeof y === "bigint" ? (-x) ** -y : pow(-x, -y);
}

function cbrt(x) {
  x = +x;
  if (x === 0 || x - x !== 0) return x;
  let m = mantissa(x < 0 ? -x : x);
  const spare = (twos + 1077) % 3, n = (twos - spare) / 3;
  m *= 1 << spare;
  // A line within 8% of the root, four steps of Newton's method, and a last one on pairs.
  let y = 0.8 + 0.19 * m;
  for (let step = 0; step < 4; step++) y = (y + y + m / (y * y)) / 3;
  y += (m - times(product(y, y), tail, y, 0) - tail) / (3 * y * y);
  return scale(x < 0 ? -y : y, n);
}

function hypot(...values) {
  let largest = 0, unknown = false;
  for (let i = 0; i < values.length; i++) {
    const x = values[i] = +values[i], a = x < 0 ? -x : x;
    if (a > largest) largest = a;
    if (a !== a) unknown = true;
  }
  if (largest === Infinity) return largest;
  if (unknown) return NaN;
  if (largest === 0) return 0;
  // Only far from 1 could a square that matters overflow or lose bits.
  const n = largest > 1e100 ? 600 : largest < 1e-100 ? -600 : 0, unit = n ? scale(1, -n) : 1;
  let total = 0, rest = 0;
  for (let i = 0; i < values.length; i++) {
    const x = values[i] * unit;
    total = squarePlus(x, total);
    rest += tail;
  }
  return (root(total, rest) + tail) / unit;
}
