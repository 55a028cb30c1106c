// Gives each file its own module, exports, require, __filename, __dirname and import.meta.
(function (runtime) {
  const { node, folder } = runtime, main = runtime.main = { id: ".", exports: {}, parent: null };
  runtime.candidate = { exports: {} };

  runtime.builtin = (name) => {
    if (node) return node(name);
    const message = `Cannot find module '${name}': this room has none of node's modules; use rooms that do, such as local-1 and local-2`;
    throw Object.assign(new Error(message), { code: "MODULE_NOT_FOUND" });
  };

  function place(path) {
    const filename = `${folder}/${path}`;
    return { filename, dirname: filename.slice(0, filename.lastIndexOf("/")), url: "file://" + encodeURI(filename) };
  }
  runtime.meta = (path) => Object.create(place(path));

  // declared maps each path that the file requires to a declared file.
  runtime.scope = (module, path, declared) => {
    const { filename, dirname } = place(path);
    const require = (name) => Object.hasOwn(declared, name) ? runtime.load(declared[name]) : runtime.builtin(name);
    require.main = main;
    module.filename = filename;
    if (module != main) module.parent = main;
    else if (runtime.argv) runtime.argv[1] = filename;
    return { module, exports: module.exports, require, __filename: filename, __dirname: dirname };
  };

  // The program sees what the candidate exports as it sees its top-level names.
  runtime.adopt = () => {
    const exported = main.exports = runtime.candidate.exports;
    const names = typeof exported == "function" ? { [exported.name]: exported, ...exported } : { ...exported };
    for (const kept of ["", "exports", "params", "console", "process", "globalThis", "undefined", "NaN", "Infinity"]) delete names[kept];
    runtime.define(names, true);
  };
})($fanseal);
