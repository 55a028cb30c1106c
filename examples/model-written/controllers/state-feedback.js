const gains = { x: 6, v: 7.5, theta: 58, omega: 14.5 };

function control(state) {
  return Object.keys(gains).reduce((force, name) => force + gains[name] * state[name], 0);
}
