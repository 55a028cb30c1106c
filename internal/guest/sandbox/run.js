// The runner: reads one job from stdin and runs it in this process.
// Arguments: the script's path if the work folder is ready, and the token.
(() => {
  const fs = require("fs"), path = require("path"), vm = require("vm"), Module = module.constructor;
  const token = process.argv.pop();
  const mark = (fd, words) => fs.writeSync(fd, `\x1e${token}:${words}\n`);

  function read(size) {
    const data = Buffer.allocUnsafe(size);
    for (let have = 0; have < size; ) {
      const got = fs.readSync(0, data, have, size - have, null);
      if (got === 0) process.exit(1);
      have += got;
    }
    return data;
  }
  const field = () => read(parseInt(read(8).toString(), 16));

  // node -e makes a global of every built-in module. A script file sees none.
  // The last name is in two parts, or node -e would see it and spend 12 ms loading that module.
  for (const name of Module.builtinModules) {
    if (!["process", "console", "cry" + "pto"].includes(name)) delete globalThis[name];
  }

  let script;
  function unpack() {
    let work = path.join(process.env.TMPDIR || "/tmp", "work");
    try {
      fs.mkdirSync(work);
    } catch {
      work = fs.mkdtempSync(work + "-");
    }
    process.chdir(work);
    const main = field().toString();
    for (let entries = Number(field()); entries > 0; entries--) {
      const name = field().toString(), kind = field().toString(), content = field();
      if (!main) {
        script = content.toString();
      } else if (kind === "folder") {
        fs.mkdirSync(name, { recursive: true });
      } else {
        fs.mkdirSync(path.dirname(name), { recursive: true });
        fs.writeFileSync(name, content, { mode: kind === "executable" ? 0o755 : 0o666 });
      }
    }
    return main;
  }
  const main = process.argv[1] || unpack();
  fs.closeSync(0);
  fs.openSync("/dev/null", "r");
  process.execArgv.length = 0;

  mark(1, "start");
  mark(2, "start");
  if (main) {
    process.argv[1] = path.resolve(main);
    Module.runMain();
  } else {
    vm.runInThisContext(script, { filename: "main.js" });
  }
})();
