function control({ x, v, theta, omega }) {
  const surface = 0.25 * x + 0.4 * v + 4 * Math.sin(theta) + omega;
  return 20 * Math.tanh(0.8 * surface);
}
