function control(state) {
  for (;;) console.log("thinking about", state, ".".repeat(10000));
}
