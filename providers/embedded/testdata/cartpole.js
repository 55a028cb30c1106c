// A controller that balances the pole for all 500 steps, with the trajectory's fingerprint.
const kp = 40, kd = 7.5, g = 9.81, m = 0.1, total = 1.1, l = 0.5, dt = 0.01;
const view = new DataView(new ArrayBuffer(8));
let x = 0, v = 0, theta = 0.1, omega = 0, steps = 0, hash = 0x811c9dc5;

function feed(value) {
  view.setFloat64(0, value);
  for (let i = 0; i < 8; i++) hash = Math.imul(hash ^ view.getUint8(i), 0x01000193);
}

while (steps < 500 && Math.abs(theta) <= 0.8 && Math.abs(x) <= 2.4) {
  const q = theta * theta;
  const sin = theta * (1 - (q / 6) * (1 - (q / 20) * (1 - (q / 42) * (1 - (q / 72) * (1 - q / 110)))));
  const cos = 1 - (q / 2) * (1 - (q / 12) * (1 - (q / 30) * (1 - (q / 56) * (1 - q / 90))));
  const force = Math.max(-20, Math.min(20, kp * theta + kd * omega + x + v));
  const u = (force + m * l * omega * omega * sin) / total;
  const alpha = (g * sin - cos * u) / (l * (4 / 3 - (m * cos * cos) / total));
  x += dt * v;
  v += dt * (u - (m * l * alpha * cos) / total);
  theta += dt * omega;
  omega += dt * alpha;
  [x, v, theta, omega].forEach(feed);
  steps++;
}
console.log(JSON.stringify({ steps, fingerprint: (hash >>> 0).toString(16) }));
