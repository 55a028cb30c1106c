// The little of node's process that programs use to print and to end.
(function ({ host, wellFormed }) {
  if (typeof process == "object") return;
  const stream = (fd) => ({ write: (text) => (host.write(fd, wellFormed("" + text)), true) });
  const END = {}, uncaught = globalThis.__fanseal_uncaught;
  let exitCode;

  globalThis.process = {
    stdout: stream(1),
    stderr: stream(2),
    exit: (code = exitCode) => host.exit(code & 255),
    get exitCode() {
      return exitCode;
    },
    // The host has no hook for the end of a run, but it reports an unhandled
    // rejection after the last promise job.
    set exitCode(code) {
      if (code && !exitCode) Promise.reject(END);
      exitCode = code;
    },
  };
  globalThis.__fanseal_uncaught = (error) => error === END ? host.exit(exitCode & 255) : uncaught(error);
})($fanseal);
