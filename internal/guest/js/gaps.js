// Adds the small things that only some engines have, and removes those that cannot be added to the rest.
(function ({ define, node }) {
  const named = (name, type) => Object.defineProperty(type, "name", { value: name });
  if (!node) {
    for (const name of ["Atomics", "SharedArrayBuffer", "DisposableStack", "AsyncDisposableStack", "SuppressedError", "InternalError", "GoError"]) delete globalThis[name];
  }

  // The collector never has to run, so these two may hold on to everything.
  const targets = new WeakMap();
  define({
    global: globalThis,
    queueMicrotask(callback) {
      if (typeof callback != "function") throw new TypeError('The "callback" argument must be of type function');
      Promise.resolve().then(() => void callback());
    },
    WeakRef: named("WeakRef", class {
      constructor(target) { targets.set(this, target); }
      deref() { return targets.get(this); }
    }),
    FinalizationRegistry: named("FinalizationRegistry", class {
      register() {}
      unregister() { return false; }
    }),
  });
  define({ dispose: Symbol("Symbol.dispose"), asyncDispose: Symbol("Symbol.asyncDispose") }, false, Symbol);
  define({ stackTraceLimit: 10, captureStackTrace: (error) => define({ stack: new Error().stack }, !error.stack, error) }, false, Error);
  define({
    async fromAsync(items, map = (item) => item, self) {
      const all = [];
      for await (const item of items[Symbol.asyncIterator] || items[Symbol.iterator] ? items : Array.from(items)) {
        all.push(await map.call(self, item, all.length));
      }
      return all;
    },
  }, false, Array);
})($fanseal);
