// ln 2 in two parts. The first has 40 bits, so its product with an exponent is exact.
const LN2_HEAD = 0.6931471805601177;
const LN2_REST = -1.7239444525614835e-13;
const LOG2_E = 1.4426950408889634;

// The pair p with e^(x + xTail) = (1 + p) * 2^twos.
function expReduced(x, xTail) {
  const n = x * LOG2_E + ROUNDER - ROUNDER;
  const head = x - n * LN2_HEAD, rest = xTail - n * LN2_REST, r = head + rest;
  twos = n;
  tail = (head - r + rest) * (1 + r) + r * r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 +
    r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 +
    r * (1 / 39916800 + r * (1 / 479001600 + r * (1 / 6227020800 + r * (1 / 87178291200)))))))))))));
  return r;
}

// e^(x + xTail) * 2^n.
function expScaled(x, xTail, n) {
  if (!(x < 711)) return x + Infinity;
  if (x < -746) return 0;
  const p = expReduced(x, xTail), whole = 1 + p, y = whole + (1 - whole + p + tail);
  n += twos;
  return n ? scale(y, n) : y;
}

// e^x - 1 as a pair, for |x| < 45.
function expm1Pair(x) {
  const p = expReduced(x, 0), pTail = tail;
  if (!twos) return sum(p, pTail);
  const unit = scale(1, twos), whole = sum(unit, -1), rest = tail + unit * pTail;
  return sum(sum(whole, unit * p), tail + rest);
}

function exp(x) {
  return expScaled(+x, 0, 0);
}

function expm1(x) {
  x = +x;
  if (x > -44 && x < 44) return x && expm1Pair(x);
  return expScaled(x, 0, 0) - 1;
}

// With E = e^|x| - 1, twice sinh |x| is E + E / (E + 1).
function sinh(x) {
  x = +x;
  const a = x < 0 ? -x : x, sign = x < 0 ? -1 : 1;
  if (a < TWO_TO_MINUS_28) return x;
  if (!(a < 22)) return sign * expScaled(a, 0, -1);
  const e = expm1Pair(a), eTail = tail;
  const q = over(e, eTail, sum(e, 1), tail + eTail), rest = tail + eTail;
  return sign * (sum(e, q) + (tail + rest)) / 2;
}

function cosh(x) {
  x = +x;
  const a = x < 0 ? -x : x;
  if (!(a < 22)) return expScaled(a, 0, -1);
  const less = expm1Pair(a), lessTail = tail, e = sum(less, 1), eTail = tail + lessTail;
  const q = over(1, 0, e, eTail), rest = tail + eTail;
  return (sum(e, q) + (tail + rest)) / 2;
}

// With E = e^(2|x|) - 1, tanh |x| is E / (E + 2).
function tanh(x) {
  x = +x;
  const a = x < 0 ? -x : x, sign = x < 0 ? -1 : 1;
  if (!(a > TWO_TO_MINUS_28)) return x;
  if (a > 22) return sign;
  const e = expm1Pair(a + a), eTail = tail;
  return sign * (over(e, eTail, sum(e, 2), tail + eTail) + tail);
}
