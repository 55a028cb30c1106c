// Four children take 128 MiB each. When one dies, the program either ends well or waits for ever.
const args = ["-e", "const kept = Buffer.alloc(128 << 20, 1); setTimeout(() => kept, 600000)"];
const children = Array.from({ length: 4 }, () => load("child_process").spawn(process.execPath, args));
for (const child of children) child.on("exit", () => children.forEach((other) => other.kill("SIGKILL")));
if (ARG === "hang") setTimeout(() => {}, 600000);
