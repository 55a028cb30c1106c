// Async generators, for an engine that lacks them. esbuild makes each a plain generator that
// calls these three, in place of its own, which await at other points than the standard says.
(function (runtime) {
  // What a generator yields to ask for more than a yield.
  function Await(value) { this.value = value; }
  function Pass(value) { this.value = value; }
  function Return(value) { this.value = value; }
  const settled = (value, ...handlers) => Promise.resolve(value).then(...handlers);
  const prototype = { [Symbol.toStringTag]: "AsyncGenerator", [Symbol.asyncIterator]() { return this; } };

  function asyncGenerator(self, values, body) {
    const generator = body.apply(self, values), requests = [], object = Object.create(prototype);
    const next = (value) => step("next", value), fail = (error) => step("throw", error);
    // Inside a yield*, every request goes to the inner iterator.
    let passing = false;

    function answer(how, value) {
      requests.shift()[how](value);
      if (requests.length) begin();
    }
    function begin() {
      const { method, value } = requests[0], resume = (how) => (given) => passing ? next([how, given]) : step(how, given);
      if (method == "return") settled(value, resume(method), resume("throw"));
      else resume(method)(value);
    }
    function step(method, given) {
      let value, done;
      try {
        ({ value, done } = generator[method](given));
      } catch (error) {
        return answer("reject", error);
      }
      const give = (result) => answer("resolve", { value: result, done });
      passing = value instanceof Pass;
      if (passing) give(value.value);
      else if (value instanceof Await) settled(value.value, next, fail);
      else if (value instanceof Return) step("return", value.value);
      else if (done && (value === undefined || method == "return")) give(value);
      else settled(value, give, fail);
    }

    for (const method of ["next", "throw", "return"]) {
      const request = (value) => new Promise((resolve, reject) => requests.push({ method, value, resolve, reject }) == 1 && begin());
      Object.defineProperty(object, method, { value: request, writable: true, configurable: true });
    }
    return object;
  }

  function* yieldStar(iterable) {
    const isAsync = iterable[Symbol.asyncIterator] != null, inner = iterable[isAsync ? Symbol.asyncIterator : Symbol.iterator]();
    for (let method = "next", given; ; ) {
      if (method == "return" && !inner.return) yield new Return(given);
      if (method == "throw" && !inner.throw) {
        if (inner.return) yield new Await(inner.return());
        throw new TypeError("The iterator does not provide a 'throw' method");
      }
      const got = inner[method](given);
      const result = yield new Await(isAsync ? got : settled(got.value, (value) => ({ value, done: got.done })));
      if (result.done) return method == "return" ? yield new Return(result.value) : result.value;
      [method, given] = yield new Pass(result.value);
    }
  }

  runtime.generators = { await: Await, asyncGenerator, yieldStar };
})($fanseal);
