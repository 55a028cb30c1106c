// Timers, and the loop that runs them. Their order comes from a clock that stands still
// while code runs, so a busy machine cannot change it. Each also waits its real time.
(function (runtime) {
  const { host, node, define } = runtime, now = Date.now, real = node ? node("timers") : globalThis.os;
  // An immediate moves the clock a little, so that a chain of them lets the timers through.
  const INSTANT = 1 / 64;
  // heap holds each waiting timer's latest entry, and stale ones, soonest first.
  const heap = [], ticks = [], byNumber = new Map(), STATE = Symbol();
  let clock = 0, serial = 0, holding = 0, alarm;

  const before = (a, b) => a.due < b.due || a.due == b.due && a.serial < b.serial;
  function push(entry) {
    let at = heap.length;
    for (let parent; at && before(entry, heap[parent = at - 1 >> 1]); at = parent) heap[at] = heap[parent];
    heap[at] = entry;
  }
  function pop() {
    const last = heap.pop();
    let at = 0;
    for (let child; (child = 2 * at + 1) < heap.length; at = child) {
      if (child + 1 < heap.length && before(heap[child + 1], heap[child])) child++;
      if (before(last, heap[child])) break;
      heap[at] = heap[child];
    }
    if (heap.length) heap[at] = last;
  }

  // Calls wake after the promise jobs and a wait, in place of any earlier request.
  function wakeIn(milliseconds) {
    if (host.wait) return host.wait(milliseconds);
    if (alarm) (alarm.immediate ? real.clearImmediate : real.clearTimeout)(alarm.handle);
    const immediate = node && !milliseconds;
    alarm = { immediate, handle: immediate ? real.setImmediate(wake) : real.setTimeout(wake, milliseconds) };
  }

  function runTicks() {
    for (let i = 0; i < ticks.length; i++) ticks[i]();
    ticks.length = 0;
  }

  function wake() {
    alarm = undefined;
    if (ticks.length) return wakeIn(0), runTicks();
    while (heap.length && heap[0].timer.entry != heap[0]) pop();
    if (!holding && !node) return runtime.end && runtime.end();
    if (!heap.length) return;
    const entry = heap[0], { timer } = entry, left = entry.realDue - now();
    // Under node, something else may keep the process alive until a timer that does not is due.
    if (left > 0 || !holding && !entry.waited) {
      wakeIn(Math.min(Math.max(left, 1), 2147483647));
      if (!holding) entry.waited = alarm.handle.unref();
      return;
    }
    clock = entry.due;
    update(timer, timer.repeats ? entry : undefined);
    try {
      timer.run();
    } finally {
      if (timer.entry == entry) schedule(timer);
    }
    runTicks();
  }

  function update(timer, entry, holds = timer.holds) {
    holding += (holds && !!entry) - (timer.holds && !!timer.entry);
    timer.entry = entry;
    timer.holds = holds;
    wakeIn(0);
  }

  function schedule(timer) {
    const { delay } = timer;
    // The script itself counts as a millisecond. Date.now drops a fraction of one.
    const entry = { timer, serial: ++serial, due: delay ? Math.floor(clock) + delay : (clock || 1) + INSTANT, realDue: now() + delay + (delay > 1) };
    push(entry);
    update(timer, entry);
  }

  function mustBeFunction(callback) {
    if (typeof callback != "function") throw Object.assign(new TypeError('The "callback" argument must be of type function'), { code: "ERR_INVALID_ARG_TYPE" });
  }

  class Timeout {
    constructor(callback, delay, values, repeats) {
      mustBeFunction(callback);
      Object.defineProperty(this, STATE, { value: { run: () => callback.apply(this, values), delay, repeats, holds: true } });
      schedule(this[STATE]);
      this[STATE].number = serial;
    }
    ref() { return update(this[STATE], this[STATE].entry, true), this; }
    unref() { return update(this[STATE], this[STATE].entry, false), this; }
    hasRef() { return this[STATE].holds; }
    refresh() { return this[STATE].closed || schedule(this[STATE]), this; }
    close() { return this[STATE].closed = true, update(this[STATE]), this; }
    [Symbol.toPrimitive]() { return byNumber.set(this[STATE].number, this), this[STATE].number; }
  }

  const whole = (delay) => (delay *= 1) >= 1 && delay <= 2147483647 ? Math.floor(delay) : 1;
  function clear(timer) {
    if (typeof timer != "object") timer = byNumber.get(+timer);
    if (timer instanceof Timeout) timer.close();
  }
  const timers = {
    setTimeout: (callback, delay, ...values) => new Timeout(callback, whole(delay), values),
    setInterval: (callback, delay, ...values) => new Timeout(callback, whole(delay), values, true),
    setImmediate: (callback, ...values) => new Timeout(callback, 0, values),
    clearTimeout: clear, clearInterval: clear, clearImmediate: clear,
  };
  const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");
  timers.setTimeout[PROMISIFIED] = (delay, value) => new Promise((resolve) => timers.setTimeout(resolve, delay, value));
  timers.setImmediate[PROMISIFIED] = (value) => new Promise((resolve) => timers.setImmediate(resolve, value));
  define(timers, true);
  define({ __fanseal_wake: wake });

  runtime.wakeIn = wakeIn;
  runtime.nextTick = (callback, ...values) => {
    mustBeFunction(callback);
    ticks.push(() => callback(...values));
    wakeIn(0);
  };
  // As the first promise job, this runs the script's ticks before its own jobs.
  Promise.resolve().then(runTicks);
})($fanseal);
