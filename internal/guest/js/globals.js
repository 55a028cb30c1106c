// What the pieces that add a global share.
(function (runtime) {
  const own = !runtime.host.wait && typeof process == "object" && process, main = own && own.mainModule;
  // node is node's require, where the engine has one.
  runtime.node = own && (main ? main.require.bind(main) : globalThis.require || own.getBuiltinModule);
  runtime.folder = own ? own.cwd() : "/work";

  // An embedded engine loses its own version, so that all of them have the same.
  runtime.define = (values, replace = !own, on = globalThis) => {
    for (const name in values) {
      if (!replace && name in on) continue;
      delete on[name];
      Object.defineProperty(on, name, { value: values[name], writable: true, configurable: true });
    }
  };
})($fanseal);
