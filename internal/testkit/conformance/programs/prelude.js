// What a bare program needs, from an embedded engine's host or from node.
const host = globalThis.__fanseal;
const load = (name) => require(name);
const say = (line) => (host ? host.write(1, line + "\n") : load("fs").writeSync(1, line + "\n"));
const quit = (code) => (host ? host.exit(code) : process.exit(code));

// Returns what f returns, or undefined if it throws.
function attempt(f) {
  try {
    return f();
  } catch (error) {
    return undefined;
  }
}

// QuickJS's own library, where it is linked in, is the other way to a file.
const readFile = (path) => attempt(() => load("fs").readFileSync(path, "latin1")) ?? attempt(() => std.loadFile(path));
