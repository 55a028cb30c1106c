// The part of the runtime that every run parses, so every byte of it counts.
// Each name in capitals is replaced by another file of this folder, as a string
// that is evaluated on first use. It returns the object that the generated
// code around a program knows as $fanseal.
(function (paramsText, submissionText, noise) {
  var global = globalThis, evaluate = eval, parse = JSON.parse, files = [], inspector;
  var ownProcess = typeof process == "object" && process;
  var host = global.__fanseal, write = host && host.write;
  var wellFormed = evaluate.call.bind("".toWellFormed);

  function print(fd, values) {
    var only = values[0];
    if (values.length != 1 || typeof only != "string" && (typeof only != "number" || !only)) {
      only = (inspector = inspector || evaluate(INSPECT))(values, fd == 2 && describe);
    }
    write(fd, wellFormed(only + "\n"));
  }
  function describe(error) {
    return evaluate(TRACE)(error, files, runtime.origin());
  }
  function uncaught(error) {
    print(2, error instanceof Error ? [error] : ["Uncaught", error]);
  }
  function out(...values) {
    print(1, values);
  }
  function err(...values) {
    print(2, values);
  }
  function stream(fd) {
    return { write: (text) => (write(fd, wellFormed("" + text)), true) };
  }

  if (host) {
    delete global.__fanseal;
    global.__fanseal_uncaught = uncaught;
  } else {
    host = evaluate(HOST)(ownProcess, typeof require == "function" && require, uncaught);
    write = host.write;
    // These hosts replace lone surrogates as they encode.
    wellFormed = (text) => text;
  }
  if (!ownProcess) {
    global.process = { exit: (code) => host.exit(code & 255), stdout: stream(1), stderr: stream(2) };
  }
  global.console = { log: out, info: out, debug: out, error: err, warn: err };
  global.params = parse(paramsText);
  if (submissionText) global.submission = parse(submissionText);

  var runtime = { files, noise, fail: (reason) => (err(reason), host.exit(1)) };
  return runtime;
});
