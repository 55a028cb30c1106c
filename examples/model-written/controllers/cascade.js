// The outer loop leans the pole towards the middle; the inner loop holds that lean.
function control({ x, v, theta, omega }) {
  const lean = -0.25 * Math.tanh(0.4 * x + 0.55 * v);
  return 55 * (theta - lean) + 13 * omega;
}
