// Prints a digest of the global packages, which holds no time and no path of this machine.
const fs = require("fs"), path = require("path"), digest = require("crypto").createHash("sha256");
const or = (read, none) => { try { return read(); } catch { return none; } };
function add(folder) {
  for (const name of or(() => fs.readdirSync(folder).sort(), [])) {
    const entry = path.join(folder, name);
    digest.update(name + "\0");
    if (name.startsWith("@")) add(entry);
    else digest.update(or(() => fs.readFileSync(name.endsWith(".js") ? entry : path.join(entry, "package.json")), ""));
  }
}
// The last two are where npm install -g writes.
const folders = [...require("module").globalPaths, path.join(process.execPath, "../../lib/node_modules"), "/usr/local/lib/node_modules"];
new Set(folders).forEach(add);
console.log(digest.digest("hex"));
