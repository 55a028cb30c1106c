// A cart-pole under a saturating controller, written as a textbook would.
const g = 9.81, cart = 1, pole = 0.1, l = 0.5, dt = 0.01, total = cart + pole;
let x = 0, v = 0, theta = params.theta0, omega = 0, steps = 0;
while (steps < 500 && Math.abs(theta) <= 0.8 && Math.abs(x) <= 2.4) {
  const force = 20 * Math.tanh((params.kp * theta + params.kd * omega + x + v) / 20);
  const s = Math.sin(theta), c = Math.cos(theta);
  const u = (force + pole * l * omega ** 2 * s) / total;
  const alpha = (g * s - c * u) / (l * (4 / 3 - pole * c ** 2 / total));
  const a = u - pole * l * alpha * c / total;
  x += dt * v;
  v += dt * a;
  theta += dt * omega;
  omega += dt * alpha;
  steps++;
}
console.log(JSON.stringify({ steps, x, theta }));
