process.kill(process.pid, Number(ARG));
setTimeout(() => {}, 600000);
