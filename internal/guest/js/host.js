// The host of an engine that is a command: node, deno, bun or qjs.
(function (process, require, uncaught) {
  if (!process) return bareHost();

  const load = require || process.getBuiltinModule || process.mainModule.require;
  const { writeSync } = load("fs"), { Buffer } = load("buffer"), exit = process.exit.bind(process);

  // A pipe that does not block takes part of a write, or none of it.
  function write(fd, data, encoding) {
    const bytes = typeof data == "string" ? Buffer.from(data, encoding) : data;
    for (let done = 0; done < bytes.byteLength; ) {
      try {
        done += writeSync(fd, bytes, done, bytes.byteLength - done);
      } catch (error) {
        if (error.code != "EAGAIN") throw error;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
      }
    }
  }

  // The engine's own streams may hold text back, out of order with the console
  // and lost at exit. Making one is slow, so it is patched when first asked for.
  function unbuffer(name, fd) {
    const own = Object.getOwnPropertyDescriptor(process, name);
    if (!own || !own.configurable) return;
    let stream;
    const patch = () => Object.assign(own.get ? own.get.call(process) : own.value, {
      write(data, encoding, done = encoding) {
        write(fd, data, typeof encoding == "string" ? encoding : undefined);
        if (typeof done == "function") process.nextTick(done);
        return true;
      },
    });
    Object.defineProperty(process, name, { configurable: true, get: () => stream = stream || patch() });
  }

  // qjs has files and an exit only under --std.
  function bareHost() {
    if (typeof std == "object") {
      const { out, err, exit } = globalThis.std;
      return {
        write(fd, text) {
          const file = fd == 1 ? out : err;
          file.puts(text);
          file.flush();
        },
        exit,
        wellFormed: (text) => text.replace(/[\ud800-\udfff]/gu, "\ufffd"),
      };
    }
    throw new Error("this engine has neither node's process nor the std of qjs; start qjs with --std");
  }

  function die(error) {
    try {
      uncaught(error);
    } finally {
      exit(1);
    }
  }

  unbuffer("stdout", 1);
  unbuffer("stderr", 2);
  process.on("uncaughtException", die);
  process.on("unhandledRejection", die);
  // Buffer.from replaces lone surrogates.
  return { write, exit, wellFormed: (text) => text };
});
