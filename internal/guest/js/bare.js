// Starts a bare script's function. An engine that is a command has no host yet, so node and bun get one from runner.
(function (runner, driver, hasImports, input) {
  if (globalThis.__fanseal) return driver(input);
  if (typeof process != "object") {
    const { err, exit } = globalThis.std;
    globalThis.__fanseal = { write: (_, text) => err.puts(text), exit };
    return driver(input);
  }
  const load = typeof require == "function" ? require : process.getBuiltinModule;
  const code = JSON.stringify(`(${driver})(${JSON.stringify(input)})`);
  const start = `(require) => {
    const write = (fd, text) => require("fs").writeFileSync(fd, text), exit = (code) => process.exit(code);
    (0, eval)(${JSON.stringify(runner)})(require, ${code}, write, exit).then(exit);
  }`;
  if (!hasImports || load("vm").SourceTextModule) return (0, eval)(start)(load);
  // Only a thread can still be given the flag that node's modules need.
  const options = { eval: true, execArgv: ["--experimental-vm-modules", "--no-warnings"] };
  new (load("worker_threads").Worker)(`(${start})(require)`, options).on("exit", (code) => process.exit(code));
});
