function control({ theta }) {
  let force = 0;
  while (force !== theta) force += 1;
  return force;
}
