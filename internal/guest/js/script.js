// Runs a text as a global script of its own, once the request's script has come to its end.
// It has that script's name and its own place among the lines, as js/trace.js expects.
(function (runtime) {
  const { host, node, files, define } = runtime;
  const filename = node && process.mainModule ? process.mainModule.filename : "main.js";
  const run = host.run || (node ? (text) => node("vm").runInThisContext(text, { filename, displayErrors: false }) : std.evalScript);
  let skipped = "";
  define({ $fanseal: runtime }, true);

  // program runs the file that was noted last.
  runtime.program = (text, globals) => {
    define(globals, true);
    for (let i = 1; i < files.length - 3; i += 3) skipped += "\n".repeat(files[i] + 1);
    run(skipped + text);
  };

  // join runs all the files, when some have two forms. The first line is the runtime's.
  runtime.join = (texts) => run((skipped = "\n") + texts.join(""));

  runtime.parses = (text) => {
    try {
      return runtime.evaluate(text), true;
    } catch {
      return false;
    }
  };
})($fanseal);
