if (ARG === "stops") process.kill(process.pid, "SIGSTOP");
setTimeout(() => {}, 600000);
