// The part of node's process that needs no operating system. What waits for the end
// of the script is done by js/timers.js, which a source that names it also gets.
(function (runtime) {
  const { host, wellFormed, folder } = runtime, script = folder + "/.fanseal/main.js";
  const UNSETTLED_AWAIT = 13, own = runtime.node ? process : standIn();
  let waiting = 0;
  const unsettled = () => waiting && own.exitCode === undefined && (own.exitCode = UNSETTLED_AWAIT);

  // awaits wraps a file that awaits at its top level.
  runtime.awaits = (body) => () => {
    waiting++;
    if (runtime.node) own.once("beforeExit", unsettled);
    else runtime.wakeIn(0);
    return body().finally(() => waiting--);
  };
  runtime.argv = own.argv;
  own.argv[1] = own.argv[1] || script;

  if (runtime.node) {
    // A program's own handler replaces the one of js/host.js, which exits.
    const [die] = own.listeners("uncaughtException").slice(-1);
    own.on("newListener", (event) => {
      if (event == "uncaughtException" || event == "unhandledRejection") own.off(event, die).off("unhandledRejection", die);
    });
  }

  function standIn() {
    const listeners = [], nanoseconds = () => Math.round(runtime.now() * 1e6);
    const stream = (fd) => ({
      write(text, encoding, done = encoding) {
        // The host takes only text, so bytes must be UTF-8.
        if (text instanceof Uint8Array) text = decodeURIComponent(Array.from(text, (byte) => "%" + byte.toString(16).padStart(2, "0")).join(""));
        host.write(fd, wellFormed("" + text));
        if (typeof done == "function") Promise.resolve().then(() => done());
        return true;
      },
    });
    let exitCode;
    function exit(code = exitCode) {
      exitCode = code;
      for (const listener of listeners.splice(0)) listener(exitCode || 0);
      host.exit(exitCode & 255);
    }
    function on(event, listener) {
      if (event == "exit") listeners.push(listener), runtime.wakeIn(0);
      return own;
    }
    function hrtime([seconds, rest] = [0, 0]) {
      const passed = nanoseconds() - seconds * 1e9 - rest;
      return [Math.floor(passed / 1e9), passed % 1e9];
    }
    hrtime.bigint = () => BigInt(nanoseconds());
    runtime.end = () => (unsettled(), exit());

    const process = {
      stdout: stream(1), stderr: stream(2), argv: ["node"], env: {}, exit, on, once: on, hrtime,
      uptime: () => runtime.now() / 1000,
      nextTick: (...values) => runtime.nextTick(...values),
      get exitCode() {
        return exitCode;
      },
      set exitCode(code) {
        exitCode = code;
        runtime.wakeIn(0);
      },
    };
    runtime.define({ process });
    return process;
  }
})($fanseal);
