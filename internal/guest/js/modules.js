// Gives the runtime its declared files. Each runs once, on its first import, and
// the candidate and the program share it.
(function (runtime) {
  var bodies = runtime.modules = { __proto__: null }, loaded = { __proto__: null };
  runtime.load = function (name) {
    if (!loaded[name]) {
      var module = loaded[name] = { exports: {} };
      bodies[name].call(module.exports, module, module.exports);
    }
    return loaded[name].exports;
  };
})($fanseal);
