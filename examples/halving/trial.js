// Holds a pole upright for three seconds, with noisy sensors and a gusty wind.
// The seed decides the noise, so every candidate meets the same gusts.
const { kp, kd, kx, kv, ki, smoothing } = params;
const gravity = 9.81, cartMass = 1, poleMass = 0.1, length = 0.5;
const dt = 0.02, steps = 150, maxForce = 20;
const noise = (size) => size * (Math.random() - Math.random());

const wind = noise(1);
let x = noise(0.3), v = 0, theta = noise(0.15), omega = 0;
let rate = 0, integral = 0, cost = 0;
for (let step = 0; step < steps; step++) {
  rate = smoothing * rate + (1 - smoothing) * (omega + noise(0.4));
  integral += dt * x;
  const wanted = kp * (theta + noise(0.02)) + kd * rate + kx * x + kv * v + ki * integral;
  const force = Math.max(-maxForce, Math.min(maxForce, wanted));

  // The pole stays near the vertical, so the linear model holds.
  const acceleration = (force + wind + noise(2) - poleMass * gravity * theta) / cartMass;
  v += dt * acceleration;
  x += dt * v;
  omega += dt * (gravity * theta - acceleration) / length;
  theta += dt * omega;

  cost += dt * (x * x + 20 * theta * theta + 0.01 * force * force);
  if (Math.abs(theta) > 0.6) {
    cost += 10 * dt * (steps - step); // it has fallen
    break;
  }
}
console.log(JSON.stringify({ cost }));
