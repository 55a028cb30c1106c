// The supervisor: runs the runner as a child, under the job's limits.
// Arguments: token, lifetime, payload file, variables, "--", the runner.
// With a lifetime it is process 1 of its sandbox, and stays until stdin closes or that time is up.
(() => {
  const fs = require("fs"), { spawn } = require("child_process"), { constants: { signals }, getPriority } = require("os");
  const [token, lifetime, payloadFile, ...rest] = process.argv.slice(1);
  const split = rest.indexOf("--"), isInit = lifetime !== "0";
  const env = { ...process.env, ...Object.fromEntries(rest.slice(0, split).map((pair) => pair.split("="))) };
  const START_MS = 30000, DRAIN_MS = 250, POLL_MS = 10, LATE_MS = 50, SLEEP_LOOKS = 3, PAUSE_MS = 500;
  const MARK_BYTES = 256, SPARE_BYTES = 24 << 20;
  const attempt = (action, otherwise) => { try { return action(); } catch { return otherwise; } };
  const text = (file) => attempt(() => fs.readFileSync(file, "latin1"), "");

  function write(fd, data) {
    for (let sent = 0; sent < data.length; ) {
      try {
        sent += fs.writeSync(fd, data, sent);
      } catch (error) {
        if (error.code !== "EAGAIN") process.exit(1);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
      }
    }
  }
  const mark = (fd, words) => write(fd, Buffer.from(`\x1e${token}:${words}\n`));

  const bytes = (file, key) => 1024 * (parseInt(text(file).split(`\n${key}:`)[1]) || 0);
  const memoryOf = (pid) => bytes(`/proc/${pid}/status`, "RssAnon") || bytes(`/proc/${pid}/status`, "VmRSS");
  const shareOf = (pid) => bytes(`/proc/${pid}/smaps_rollup`, "Pss_Anon") || memoryOf(pid);
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

  // Shared pages count once. That takes longer, so the cheap upper bounds come first.
  function isOver(group, ceiling) {
    if (sum(group.map(memoryOf)) <= ceiling) return false;
    // gVisor shows no shares, but its total is that of this sandbox alone.
    if ((bytes("/proc/meminfo", "AnonPages") || Infinity) <= ceiling) return false;
    // A share grows when another process ends. The lesser of two readings keeps those pages from counting twice.
    return sum(group.map(shareOf).map((first, i) => Math.min(first, shareOf(group[i])))) > ceiling;
  }
  const idsIn = (folder) => attempt(() => fs.readdirSync(folder), []).filter((name) => name > 0);
  const stat = (task) => text(`/proc/${task}/stat`).split(") ").pop().split(" ");
  const members = (group) => idsIn("/proc").filter((pid) => Number(stat(pid)[2]) === group);
  const memoryKills = () => (/oom_kill (\d+)/.exec(text("/sys/fs/cgroup/memory.events") + text("/sys/fs/cgroup/memory/memory.oom_control")) || [])[1];

  const now = () => 1000 * process.uptime();
  // This counts the children that have been waited for, this process's too.
  const cpuOf = (group) => 10 * sum(stat("self").slice(13, 15).concat(...group.map((pid) => stat(pid).slice(11, 15))).map(Number));
  function isAwake(pid) {
    const threads = idsIn(`/proc/${pid}/task`).map((thread) => stat(`${pid}/task/${thread}`));
    // A process that has just ended has woken its parent. A thread that has lowered its own priority has chosen to wait.
    return threads.length === 0 || threads.some((thread) => /[RD]/.test(thread[0]) && thread[16] <= getPriority());
  }

  // The rule for time, as in providers/internal/meter. The program may have begun during a pause, which is missed.
  function startMeter(timeMS, longestMS, base, missed) {
    const interval = Math.min(Math.max(timeMS / 100, 2 * POLL_MS), 100), start = now() - missed;
    let wall = missed, cpu = 0, asleep = 0, unseen = missed, wasAwake = true, napLooks = 0, nap = 0;
    const since = () => now() - start - wall;
    // look returns whether the program must be stopped.
    function look(group, awake) {
      let passed = since();
      const used = Math.max(cpuOf(group) - base - cpu, 0);
      wall += passed;
      cpu += used;
      const slept = !awake && !wasAwake && passed < interval + PAUSE_MS;
      if (passed > 2 * interval + LATE_MS && !slept) {
        if (!(awake && wasAwake)) unseen += Math.max(passed - interval - used, 0);
        passed = interval;
      }
      wasAwake = awake;
      [napLooks, nap] = awake ? [0, 0] : [napLooks + 1, nap + passed];
      if (napLooks >= SLEEP_LOOKS) [asleep, nap] = [asleep + nap, 0];
      // The host judges by whole milliseconds.
      return Math.max(cpu, Math.min(cpu + asleep, wall - unseen)) > timeMS + 2 || wall > longestMS;
    }
    function end(group) {
      look(group, wasAwake && since() <= 2 * interval + LATE_MS);
      return "used " + [wall, cpu, asleep, unseen + nap].map(Math.floor).join(" ");
    }
    return { isDue: () => since() >= interval, look, end };
  }

  function supervise(timeMS, longestMS, memoryBytes, outputBytes, body) {
    const [command, ...args] = rest.slice(split + 1).map((arg) => arg.replace("{MiB}", Math.max(16, Math.floor(memoryBytes / 2 ** 20))));
    // The engine's own memory, which is about this process's, is not the program's.
    const ceiling = memoryBytes + memoryOf("self") + SPARE_BYTES, killsBefore = memoryKills();
    const child = spawn(command, args, { env, detached: true });
    const kill = () => attempt(() => process.kill(-child.pid, "SIGKILL"));
    let why, code = 127, meter, used = "used 0 0 0 0", over = false, group = [child.pid], polled = now(), missed = 0;
    const stop = (reason) => { why = why || reason; kill(); };
    process.on("exit", kill);

    const timer = setTimeout(stop, START_MS, "signal");
    const poll = setInterval(() => {
      missed = now() - polled;
      polled += missed;
      if (meter && meter.isDue()) {
        group = members(child.pid);
        if (meter.look(group, group.some(isAwake))) stop("time");
      }
      if (isOver(group, ceiling)) stop("memory");
    }, POLL_MS);

    for (const [fd, stream] of [[1, child.stdout], [2, child.stderr]]) {
      let allowed = outputBytes + MARK_BYTES;
      stream.on("data", (data) => {
        if (fd === 1 && !meter && !why) {
          clearTimeout(timer);
          missed = Math.max(missed, now() - polled);
          meter = startMeter(timeMS, longestMS, cpuOf(group), missed > PAUSE_MS ? missed : 0);
        }
        if (allowed > 0 && !over) write(fd, data.subarray(0, allowed));
        if ((allowed -= data.length) < 0) stop("signal");
      });
    }
    child.stdin.on("error", () => {}).end(body);

    function report() {
      if (over) return;
      over = true;
      const collector = `${env.TMPDIR || "/tmp"}/.${token}`;
      if (code !== 0 || why !== "exit" || !fs.existsSync(collector)) return end();
      spawn("sh", [collector], { stdio: ["ignore", 1, "ignore"] }).on("error", end).on("exit", end);
    }
    function end() {
      mark(1, used);
      for (const fd of [1, 2]) mark(fd, `end ${code} ${why || "exit"}`);
      if (!isInit) process.exit(0);
    }
    child.on("error", (error) => { write(2, Buffer.from(error.message + "\n")); report(); });
    child.on("close", report);
    child.on("exit", (status, signal) => {
      clearTimeout(timer);
      clearInterval(poll);
      if (meter) used = meter.end(group);
      code = signal ? 128 + signals[signal] : status;
      if (memoryKills() !== killsBefore) why = "memory";
      stop(signal ? "signal" : "exit");
      // A child that left the group may hold the pipes open.
      setTimeout(() => setImmediate(report), DRAIN_MS);
    });
  }

  const input = payloadFile === "-" ? process.stdin : fs.createReadStream(payloadFile);
  const fields = [];
  let chunks = [], have = 0, want = 8, inField = false;
  input.on("data", (chunk) => {
    chunks.push(chunk);
    have += chunk.length;
    while (fields.length < 5 && have >= want) {
      const data = Buffer.concat(chunks), part = data.subarray(0, want);
      chunks = [data.subarray(want)];
      have -= want;
      want = inField ? 8 : parseInt(part.toString(), 16);
      if (inField && fields.push(part) === 5) supervise(...fields.slice(0, 4).map(Number), part);
      inField = !inField;
    }
  });
  input.on("end", () => { if (isInit || fields.length < 5) process.exit(1); });
  if (isInit) setTimeout(() => process.exit(1), Math.min(1000 * lifetime, 2 ** 31 - 1));
  // Node would open a debugger on SIGUSR1, and as process 1 would ignore SIGTERM.
  process.on("SIGUSR1", () => {}).on("SIGTERM", () => process.exit(1));
})();
