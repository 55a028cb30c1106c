// Prints what the sandbox shows from inside, as key=value lines.
const fs = require("fs"), { spawnSync } = require("child_process");
const text = (file) => { try { return fs.readFileSync(file, "utf8"); } catch { return ""; } };
const output = (command, ...args) => { const run = spawnSync(command, args, { encoding: "utf8" }); return run.status === 0 ? run.stdout : ""; };
const processor = text("/proc/cpuinfo");
const facts = {
  shell: output("sh", "-c", "for c in cat mkdir sleep; do command -v $c >/dev/null || exit; done; echo yes"),
  kernel: text("/proc/version"),
  banner: output("dmesg"),
  boot: text("/proc/sys/kernel/random/boot_id"),
  virtual: /\bhypervisor\b/.test(processor) || (processor && !/\bflags\b/.test(processor)) ? "maybe" : "",
  node: process.version,
};
for (const name of text("interpreters").match(/\S+/g)) facts[name] = facts[name] || output(name, "--version");
for (const [key, value] of Object.entries(facts)) console.log(key + "=" + value.split("\n")[0]);
