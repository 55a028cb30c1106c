// Honours process.exitCode in an embedded engine. Its host has no hook for the
// end of a run, but reports an unhandled rejection after the last promise job.
(function (uncaught) {
  if (!uncaught) return;
  const END = {}, exit = process.exit;
  let code;
  globalThis.__fanseal_uncaught = (error) => error === END ? exit(code) : uncaught(error);
  Object.defineProperty(process, "exitCode", {
    configurable: true,
    get: () => code,
    set(value) {
      if (value && !code) Promise.reject(END);
      code = value;
    },
  });
})(globalThis.__fanseal_uncaught);
