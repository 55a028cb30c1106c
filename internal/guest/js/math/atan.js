// atan(i/4) for i from 0 to 4, as pairs.
const ATAN_HEADS = [0, 0.24497866312686414, 0.4636476090008061, 0.6435011087932844, 0.7853981633974483];
const ATAN_TAILS = [0, 1.0698755618734451e-17, 2.2698777452961687e-17, 1.5834785051444286e-17, 3.061616997868383e-17];

// The angle, from 0 to pi, of the point (x, y), or of (-x, y) if `behind`. x
// and y are pairs, not negative, and the larger is near 1.
function angle(y, yTail, x, xTail, behind) {
  const steep = y > x;
  let t = steep ? over(x, xTail, y, yTail) : over(y, yTail, x, xTail);
  // atan t = atan c + atan((t - c) / (1 + t c)), which leaves at most 1/8 to the series.
  const i = t * 4 + 0.5 | 0, c = i / 4;
  if (i) {
    const tTail = tail, tc = times(t, tTail, c, 0), d = 1 + tc;
    t = over(t - c, tTail, d, 1 - d + tc + tail);
  }
  const z = t * t, head = ATAN_HEADS[i] + t;
  const rest = ATAN_HEADS[i] - head + t + ATAN_TAILS[i] + tail * (1 - z) - t * z * (1 / 3 - z * (1 / 5 -
    z * (1 / 7 - z * (1 / 9 - z * (1 / 11 - z * (1 / 13 - z * (1 / 15 - z * (1 / 17 - z * (1 / 19)))))))));
  if (!steep && !behind) return head + rest;
  const turns = steep ? 1 : 2, sign = steep && behind ? 1 : -1;
  return sum(turns * HALF_PI, sign * head) + (tail + turns * HALF_PI_TAIL + sign * rest);
}

function atan(x) {
  x = +x;
  const a = x < 0 ? -x : x;
  if (!(a > TWO_TO_MINUS_28)) return x;
  const y = a > 1e20 ? HALF_PI : angle(a, 0, 1, 0, false);
  return x < 0 ? -y : y;
}

function atan2(y, x) {
  y = +y;
  x = +x;
  if (x !== x || y !== y) return NaN;
  const below = y < 0 || 1 / y < 0, behind = x < 0 || 1 / x < 0;
  if (below) y = -y;
  if (behind) x = -x;
  const ratio = y && y / x;
  let result;
  if (ratio < 1e-20) {
    result = behind ? 2 * HALF_PI : ratio;
  } else if (ratio > 1e20) {
    result = HALF_PI;
  } else if (x === Infinity) {
    result = angle(1, 0, 1, 0, behind);
  } else {
    const unit = x > 1e100 ? scale(1, -600) : x < 1e-100 ? scale(1, 600) : 1;
    result = angle(y * unit, 0, x * unit, 0, behind);
  }
  return below ? -result : result;
}

// sqrt(1 - x^2) as a pair.
function otherLeg(x) {
  return root(0 - squarePlus(x, -1), -tail);
}

function asin(x) {
  x = +x;
  const a = x < 0 ? -x : x;
  if (a < TWO_TO_MINUS_28) return x;
  if (!(a <= 1)) return NaN;
  const y = angle(a, 0, otherLeg(a), tail, false);
  return x < 0 ? -y : y;
}

function acos(x) {
  x = +x;
  const a = x < 0 ? -x : x;
  return a <= 1 ? angle(otherLeg(a), tail, a, 0, x < 0) : NaN;
}
