const args = ["-e", "setTimeout(() => {}, 600000)", ARG];
const child = load("child_process").spawn(process.execPath, args, { detached: true, stdio: "inherit" });
child.unref();
say(child.pid ? "left" : "no child");
