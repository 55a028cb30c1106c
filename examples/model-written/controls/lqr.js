function control({ x, v, theta, omega }) {
  return 3.2 * x + 5 * v + 48 * theta + 12 * omega;
}
