// A PI controller holds a car at 25 m/s over a hill, through a noisy speedometer.
const { kp, ki, smoothing, slope } = params;
const target = 25;
const dt = 0.2;
const steps = 300;

let speed = target;
let estimate = target;
let integral = 0;
let throttle = 0;
let error = 0;
let jerk = 0;
for (let step = 0; step < steps; step++) {
  estimate = smoothing * estimate + (1 - smoothing) * (speed + (Math.random() - 0.5));
  integral += (target - estimate) * dt;
  const next = Math.min(1, Math.max(-1, kp * (target - estimate) + ki * integral));
  jerk += Math.abs(next - throttle) / steps;
  throttle = next;
  speed += (3 * throttle - 0.001 * speed * speed - 9.81 * (step < steps / 3 ? 0 : slope)) * dt;
  error += Math.abs(target - speed) / steps;
}

console.log(JSON.stringify({ cost: error + 2 * jerk, error, jerk }));
