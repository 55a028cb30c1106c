const HALF_PI = 1.5707963267948966;
const HALF_PI_TAIL = 6.123233995736766e-17;

// The quarter turns, modulo 4, that `reduce` took from its last argument.
let quarters = 0;

// The pair r, within about pi/4 of zero, with x = r + quarters * pi/2 modulo 2 pi.
function reduce(x) {
  if (x > 1e6 || x < -1e6) return reduceHuge(x);
  const n = x * 0.6366197723675814 + ROUNDER - ROUNDER;
  quarters = n & 3;
  tail = 0;
  if (!n) return x;
  // pi/2 in four parts. The first three are short, so their products with n are exact.
  const r = sum(x - n * 1.5707963267341256, n * -6.07710049817245e-11), rTail = tail;
  return sum(sum(r, n * -8.333742919774577e-20), tail + rTail + n * 1.2536990206932499e-29);
}

// The first 1200 bits of 2/pi.
let twoOverPi;

// `reduce` in integers. It keeps 150 bits of the fraction of x * 2/pi, of which
// no double cancels more than 62.
function reduceHuge(x) {
  if (x - x !== 0) return NaN;
  twoOverPi = twoOverPi || BigInt("0x" +
    "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e006492eea09d1921cfe1d" +
    "eb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897ffde05980fef2f118b" +
    "5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b");
  bits.setFloat64(0, x);
  const exponent = (bits.getInt32(0) >> 20 & 2047) - 1075;
  const turns = (BigInt(scale(x, -exponent)) * twoOverPi >> BigInt(1050 - exponent)) + (1n << 149n);
  // Fifty bits at a time convert to a double exactly.
  const UNIT = 1125899906842624, piece = (shift) => Number(turns >> shift & 0x3ffffffffffffn) / UNIT;
  quarters = Number(turns >> 150n & 3n);
  const head = sum(piece(100n) - 0.5, piece(50n) / UNIT);
  const fraction = sum(head, tail + piece(0n) / UNIT / UNIT);
  return sum(times(fraction, tail, HALF_PI, HALF_PI_TAIL), tail);
}

// sin(r + rTail + n * pi/2) for |r| up to pi/4, as the returned value plus `tail`.
function sinePair(r, rTail, n) {
  const z = r * r;
  let head = r, rest;
  if (n & 1) {
    head = 1 - z / 2;
    rest = 1 - head - z / 2 - r * rTail + z * z * (1 / 24 - z * (1 / 720 - z * (1 / 40320 - z * (1 / 3628800 -
      z * (1 / 479001600 - z * (1 / 87178291200 - z * (1 / 20922789888000)))))));
  } else {
    rest = rTail * (1 - z / 2) - r * z * (1 / 6 - z * (1 / 120 - z * (1 / 5040 - z * (1 / 362880 -
      z * (1 / 39916800 - z * (1 / 6227020800 - z * (1 / 1307674368000 - z * (1 / 355687428096000))))))));
  }
  tail = n & 2 ? -rest : rest;
  return n & 2 ? -head : head;
}

function sin(x) {
  x = +x;
  if (x > -0.785 && x < 0.785) return x && sinePair(x, 0, 0) + tail;
  return sinePair(reduce(x), tail, quarters) + tail;
}

function cos(x) {
  x = +x;
  if (x > -0.785 && x < 0.785) return sinePair(x, 0, 1) + tail;
  return sinePair(reduce(x), tail, quarters + 1) + tail;
}

function tan(x) {
  x = +x;
  if (x > -TWO_TO_MINUS_28 && x < TWO_TO_MINUS_28) return x;
  const r = reduce(x), rTail = tail;
  const sine = sum(sinePair(r, rTail, quarters), tail), sineTail = tail;
  return over(sine, sineTail, sum(sinePair(r, rTail, quarters + 1), tail), tail) + tail;
}
