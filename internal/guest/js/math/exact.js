// The files of this folder share one scope, from which the build keeps what a
// program can reach. They use only operations that every engine must round
// exactly: + - * /, sqrt, and integer and BigInt arithmetic. Polynomials are
// Taylor series, and the build replaces each 1 / N by its value.
//
// A pair is a number held as the unevaluated sum of two doubles, good to about
// 100 bits. A function that yields one returns the leading double and leaves
// the rest in `tail`, since allocating a result would cost more than the sums.
let tail = 0;

// The power of two that goes with the last result of `mantissa` or `expReduced`.
let twos = 0;

const sqrt = Math.sqrt;

// Adding this and taking it away again rounds to an integer: 1.5 * 2^52.
const ROUNDER = 6755399441055744;
const TWO_TO_54 = 18014398509481984;
const TWO_TO_MINUS_54 = 5.551115123125783e-17;
const TWO_TO_28 = 268435456;
// Below this, x^3 vanishes beside x.
const TWO_TO_MINUS_28 = 3.725290298461914e-9;
const LEAST_NORMAL = 2.2250738585072014e-308;

// a + b as a pair (Knuth's two-sum).
function sum(a, b) {
  const s = a + b, fromB = s - a;
  tail = (a - (s - fromB)) + (b - fromB);
  return s;
}

// a * b as a pair, from halves of 26 bits (Dekker's product).
function product(a, b) {
  const p = a * b, wideA = a * 134217729, wideB = b * 134217729;
  const a1 = wideA - (wideA - a), a2 = a - a1;
  const b1 = wideB - (wideB - b), b2 = b - b1;
  tail = a1 * b1 - p + a1 * b2 + a2 * b1 + a2 * b2;
  return p;
}

// The product of two pairs.
function times(a, aTail, b, bTail) {
  const p = product(a, b);
  tail += a * bTail + aTail * b;
  return p;
}

// The quotient of two pairs.
function over(a, aTail, b, bTail) {
  const q = a / b;
  tail = (a - product(q, b) - tail + aTail - q * bTail) / b;
  return q;
}

// The square root of a pair.
function root(a, aTail) {
  const r = sqrt(a);
  tail = r && (a - product(r, r) - tail + aTail) / (r + r);
  return r;
}

// x^2 + c as a pair, however much cancels.
function squarePlus(x, c) {
  const square = product(x, x), squareTail = tail;
  return sum(sum(square, c), tail + squareTail);
}

const bits = /* @__PURE__ */ (() => new DataView(new ArrayBuffer(8)))();

// x * 2^n for n from -2044 to 2046, rounded once if x is near 1.
function scale(x, n) {
  if (n > 1023 || n < -1022) return scale(scale(x, n >> 1), n - (n >> 1));
  bits.setInt32(0, (n + 1023) << 20);
  bits.setInt32(4, 0);
  return x * bits.getFloat64(0);
}

// For a finite x > 0, the m between sqrt(1/2) and sqrt(2) with x = m * 2^twos.
function mantissa(x) {
  const subnormal = x < LEAST_NORMAL;
  bits.setFloat64(0, subnormal ? x * TWO_TO_54 : x);
  // 0x3fe6a09e is the leading word of sqrt(1/2).
  const word = bits.getInt32(0), n = (word - 0x3fe6a09e) >> 20;
  bits.setInt32(0, word - (n << 20));
  twos = subnormal ? n - 54 : n;
  return bits.getFloat64(0);
}
