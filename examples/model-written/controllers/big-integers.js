// Fixed-point arithmetic, as on a small microcontroller.
const ONE = 2n ** 64n;
const fixed = (value) => BigInt(Math.round(value * 2 ** 24)) * 2n ** 40n;

function control({ x, v, theta, omega }) {
  const sum = 3n * fixed(x) + 5n * fixed(v) + 48n * fixed(theta) + 12n * fixed(omega);
  return Number((sum * 1000n) / ONE) / 1000;
}
