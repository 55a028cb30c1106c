const BOUND = 1100;
const { spawn } = load("child_process");
// An image may hold nothing but node.
const [command, ...args] = load("fs").existsSync("/bin/sleep")
  ? ["/bin/sleep", "600"]
  : [process.execPath, "-e", "setTimeout(() => {}, 600000)"];

say("trying");
const children = [];
while (children.length < BOUND) {
  const child = attempt(() => spawn(command, args, { stdio: "ignore" }).on("error", () => {}));
  if (!child?.pid) break;
  children.push(child);
}
for (const child of children) child.kill("SIGKILL");
say(children.length < BOUND ? "stopped" : "unbounded");
quit(0);
