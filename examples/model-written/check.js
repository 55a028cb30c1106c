// Replays the submitted forces through a simulator of its own. The submission
// is only data here, and anything but a list of numbers earns the worst cost.
const STEPS = 500, DT = 0.01, MAX_FORCE = 20;
const GRAVITY = 9.81, TOTAL_MASS = 1.1, POLE_MASS = 0.1, HALF_LENGTH = 0.5, POLE_MOMENT = 0.05;
// No step on the track can cost this much, so stopping early never pays.
const COST_OF_A_LOST_STEP = 20;

function submittedForces() {
  try {
    const forces = JSON.parse(submission.trim().split("\n").pop());
    return Array.isArray(forces) ? forces : [];
  } catch {
    return [];
  }
}

function advance({ x, v, theta, omega }, force) {
  const sin = Math.sin(theta);
  const cos = Math.cos(theta);
  const push = (force + POLE_MOMENT * omega ** 2 * sin) / TOTAL_MASS;
  const alpha = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos ** 2 / TOTAL_MASS));
  const acceleration = push - POLE_MOMENT * alpha * cos / TOTAL_MASS;
  return { x: x + DT * v, v: v + DT * acceleration, theta: theta + DT * omega, omega: omega + DT * alpha };
}

const forces = submittedForces();
let state = { x: 0, v: 0, theta: params.theta0, omega: 0 };
let steps = 0;
let cost = 0;
while (steps < STEPS && Number.isFinite(forces[steps])) {
  const force = Math.max(-MAX_FORCE, Math.min(MAX_FORCE, forces[steps]));
  state = advance(state, force);
  if (Math.abs(state.theta) > 0.8 || Math.abs(state.x) > 2.4) break;
  cost += 10 * state.theta ** 2 + state.x ** 2 + 0.01 * force ** 2;
  steps++;
}

console.log(JSON.stringify({
  balanced: steps === STEPS && Math.abs(state.theta) < 0.05 && Math.abs(state.x) < 0.5,
  cost: (cost + (STEPS - steps) * COST_OF_A_LOST_STEP) * DT,
  steps,
}));
