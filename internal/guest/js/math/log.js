// ln(x + xTail) as a pair, for a finite x > 0. It is good to 57 bits, or to 64
// if `fine`. With x = m * 2^n and s = (m - 1) / (m + 1), ln m is 2 atanh s.
function logPair(x, xTail, fine) {
  let m = x, n = 0;
  if (x < 0.7072 || x > 1.4142) {
    m = mantissa(x);
    n = twos;
    xTail = xTail / x * m;
  }
  const f = m - 1 + xTail, fTail = m - 1 - f + xTail, d = 2 + f;
  const s = over(f, fTail, d, 2 - d + f + fTail), sTail = tail, z = s * s;
  const series = z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * (1 / 11 + z * (1 / 13 + z * (1 / 15 +
    z * (1 / 17 + z * (1 / 19 + z * (1 / 21 + z * (1 / 23 + z * (1 / 25)))))))))));
  const third = 1 / 3 + series;
  let head = s, rest = sTail + z * sTail;
  if (fine) {
    // 1.85e-17 is what the double 1/3 lacks.
    const cube = times(product(s, s), tail, s, 0);
    const term = times(cube, tail, third, 1 / 3 - third + series + 1.850371707708594e-17);
    head += term;
    rest += s - head + term + tail + z * z * sTail;
  } else {
    rest += s * z * third;
  }
  return sum(sum(n * LN2_HEAD, 2 * head), tail + n * LN2_REST + 2 * rest);
}

// Any logarithm of an x that is not both finite and positive.
function logAtEdge(x) {
  return x === 0 ? -Infinity : x > 0 ? x : NaN;
}

function log(x) {
  x = +x;
  return x > 0 && x < Infinity ? logPair(x, 0) : logAtEdge(x);
}

function log2(x) {
  x = +x;
  return x > 0 && x < Infinity ? times(logPair(x, 0), tail, LOG2_E, 2.0355273740931033e-17) + tail : logAtEdge(x);
}

function log10(x) {
  x = +x;
  return x > 0 && x < Infinity ? times(logPair(x, 0), tail, 0.4342944819032518, 1.098319650216765e-17) + tail : logAtEdge(x);
}

function log1p(x) {
  x = +x;
  if (x > -TWO_TO_MINUS_54 && x < TWO_TO_MINUS_54) return x;
  return x > -1 && x < Infinity ? logPair(sum(1, x), tail) : logAtEdge(1 + x);
}

// ln(a + sqrt(a^2 + c)), where c is 1 or -1.
function logOfRootSum(a, c) {
  if (a === Infinity) return a;
  if (a > TWO_TO_28) return logPair(a, 0) + (tail + LN2_REST + LN2_HEAD);
  const r = root(squarePlus(a, c), tail), rTail = tail;
  return logPair(sum(sum(a, r), tail + rTail), tail);
}

function asinh(x) {
  x = +x;
  return x > TWO_TO_MINUS_28 ? logOfRootSum(x, 1) : x < -TWO_TO_MINUS_28 ? -logOfRootSum(-x, 1) : x;
}

function acosh(x) {
  x = +x;
  return x >= 1 ? logOfRootSum(x, -1) : NaN;
}

function atanh(x) {
  x = +x;
  const a = x < 0 ? -x : x;
  if (a < TWO_TO_MINUS_28) return x;
  if (!(a < 1)) return a === 1 ? x * Infinity : NaN;
  return logPair(sum(over(sum(1, a), tail, sum(1, -a), tail), tail), tail) / (x < 0 ? -2 : 2);
}
