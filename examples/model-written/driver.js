// Runs the candidate's control(state) against a simulated cart, and prints the
// forces it chose. The candidate can tamper with all of this, so none of it scores.
{
  const forces = [];
  let x = 0, v = 0, theta = params.theta0, omega = 0;
  while (forces.length < 500 && Math.abs(theta) <= 0.8 && Math.abs(x) <= 2.4) {
    const chosen = control({ x, v, theta, omega, time: forces.length * 0.01 });
    forces.push(chosen);
    const force = Math.max(-20, Math.min(20, chosen));
    const sin = Math.sin(theta), cos = Math.cos(theta);
    const push = (force + 0.05 * omega ** 2 * sin) / 1.1;
    const alpha = (9.81 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos ** 2 / 1.1));
    [x, v, theta, omega] = [x + 0.01 * v, v + 0.01 * (push - 0.05 * alpha * cos / 1.1), theta + 0.01 * omega, omega + 0.01 * alpha];
  }
  console.log(JSON.stringify(forces));
}
