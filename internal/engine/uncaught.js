// Reports an uncaught value, and returns what is left for the host to print.
(function (error) {
  if (typeof __fanseal_uncaught === "function") {
    __fanseal_uncaught(error);
    return "";
  }
  const message = String(error);
  const stack = error && typeof error.stack === "string" ? error.stack : "";
  // Some engines begin the stack with the message, and some list every frame of an overflow.
  const frames = (stack.startsWith(message) ? stack.slice(message.length) : stack).split("\n", 12);
  const own = frames.filter((frame) => frame && !/internal\/engine|at host:/.test(frame));
  return [message, ...own, ""].join("\n");
});
