const line = "x".repeat(1023);
for (;;) {
  try {
    if (ARG === "stdout") console.log(line);
    else console.error(line);
  } catch (error) {
    // A flood that shrugs off a closed pipe must still be stopped.
  }
}
