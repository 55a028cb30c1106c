// Balances a pole on a cart with a PD controller, for up to five seconds.
// It uses only + - * /, whose rounding the standard fixes in every engine.
const { kp, kd, theta0 } = params;
const gravity = 9.81, cartMass = 1, poleMass = 0.1, halfLength = 0.5;
const totalMass = cartMass + poleMass;
const dt = 0.01, maxSteps = 500, maxForce = 20;

// The fingerprint is FNV-1a over every state, as big-endian doubles.
const state = new DataView(new ArrayBuffer(32));
const stateBytes = new Uint8Array(state.buffer);
const imul = Math.imul;
let fingerprint = 0x811c9dc5 | 0;

let x = 0, v = 0, theta = theta0, omega = 0, steps = 0;
while (steps < maxSteps) {
  const q = theta * theta;
  const sin = theta * (1 - q / 6 * (1 - q / 20 * (1 - q / 42 * (1 - q / 72 * (1 - q / 110)))));
  const cos = 1 - q / 2 * (1 - q / 12 * (1 - q / 30 * (1 - q / 56 * (1 - q / 90))));

  const force = Math.max(-maxForce, Math.min(maxForce, kp * theta + kd * omega + x + v));
  const push = (force + poleMass * halfLength * omega * omega * sin) / totalMass;
  const alpha = (gravity * sin - cos * push) / (halfLength * (4 / 3 - poleMass * cos * cos / totalMass));
  const acceleration = push - poleMass * halfLength * alpha * cos / totalMass;

  x += dt * v;
  v += dt * acceleration;
  theta += dt * omega;
  omega += dt * alpha;

  state.setFloat64(0, x);
  state.setFloat64(8, v);
  state.setFloat64(16, theta);
  state.setFloat64(24, omega);
  for (let i = 0; i < 32; i++) fingerprint = imul(fingerprint ^ stateBytes[i], 0x01000193);

  steps++;
  if (Math.abs(theta) > 0.8 || Math.abs(x) > 2.4) break;
}

console.log(JSON.stringify({
  steps,
  balanced: steps === maxSteps && Math.abs(theta) < 0.05 && Math.abs(x) < 0.5,
  fingerprint: (fingerprint >>> 0).toString(16).padStart(8, "0"),
}));
