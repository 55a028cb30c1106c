// The part of the runtime that every run parses, so every function in it counts.
// Each name in capitals is replaced by another file of this folder, as a string
// that is evaluated on first use. It returns the object that the generated
// code around a program knows as $fanseal.
(function (paramsText, submissionText, noise) {
  var global = globalThis, evaluate = eval, host = global.__fanseal, inspect, trace;
  var runtime = { files: [], noise, evaluate };

  // The fd 0 stands for an uncaught error.
  function print(fd, ...values) {
    var line = values[0];
    if (!fd || values.length != 1 || typeof line != "string" && (typeof line != "number" || !line)) {
      if (fd != 1) trace = trace || evaluate(TRACE)(runtime);
      inspect = inspect || evaluate(INSPECT);
      line = inspect(values, fd != 1 && trace, !fd);
    }
    host.write(fd || 2, wellFormed(line + "\n"));
  }
  var out = print.bind(0, 1), err = print.bind(0, 2), uncaught = print.bind(0, 0);

  if (host) {
    delete global.__fanseal;
    global.__fanseal_uncaught = uncaught;
  } else {
    host = evaluate(HOST)(typeof process == "object" && process, typeof require == "function" && require, uncaught);
  }
  var wellFormed = runtime.wellFormed = host.wellFormed || print.call.bind("".toWellFormed);
  runtime.host = host;

  global.console = { log: out, info: out, debug: out, error: err, warn: err };
  global.params = JSON.parse(paramsText);
  if (submissionText) global.submission = JSON.parse(submissionText);
  return runtime;
});
