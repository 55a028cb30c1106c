// Runs one test, and prints whether it passed. The test shares this realm and may break any built-in, so
// nothing here uses one that was not taken beforehand, or reads a property that its object may lack.
(function (input) {
  "use strict";
  const { declineCode, params, harness, test: [name, text], fixtures } = input;
  const host = { __proto__: null, ...globalThis.__fanseal };
  delete globalThis.__fanseal;
  const { phase, type, async: isAsync, module: isModule, imports, intl, lacks } = input.rules;
  const { String, Object: { defineProperty } } = globalThis, { startsWith } = String.prototype, { apply } = Reflect;
  // An async test is given about a second after its last promise job.
  const LONGEST_PAUSE = 512;
  let over = false, ran = false, completed = false, asyncFailure;

  function end(code, verdict, reason) {
    if (over) return;
    over = true;
    if (verdict) host.write(1, verdict);
    if (reason) host.write(2, reason + "\n");
    host.exit(code);
  }
  const pass = () => end(0, '{"passed": true}\n');
  const fail = (reason) => end(0, '{"passed": false}\n', reason);
  // The run ends here, so the test cannot catch this and go on to pass.
  const decline = (what) => end(declineCode, "", "this room has no " + what);

  function attempt(read, otherwise) {
    try {
      return read();
    } catch {
      return otherwise;
    }
  }
  const describe = (thrown) => attempt(() => String(thrown), "a value that cannot be printed");
  const expected = () => `expected ${type} in the ${phase} phase`;

  function threw(when, thrown) {
    if (!phase) return fail(when === "runtime" ? describe(thrown) : `${describe(thrown)} (in the ${when} phase)`);
    if (when === phase && attempt(() => thrown.constructor.name) === type) return pass();
    fail(`${expected()}, and got ${describe(thrown)} in the ${when} phase`);
  }

  // conclude runs when there are no promise jobs left.
  function conclude(pause) {
    if (over) return;
    if (asyncFailure !== undefined) return fail(asyncFailure);
    if (ran && phase) return fail(expected() + ", and nothing was thrown");
    if (ran && (completed || !isAsync)) return pass();
    if (pause > LONGEST_PAUSE) return fail(ran ? "the async test never called $DONE" : "the module never finished");
    host.later(pause, () => conclude(2 * pause));
  }

  function print(value) {
    const line = String(value);
    if (!isAsync) return;
    if (line === "Test262:AsyncTestComplete") completed = true;
    else if (asyncFailure === undefined && apply(startsWith, line, ["Test262:AsyncTestFailure:"])) asyncFailure = line;
  }

  function equip({ global, script }) {
    const define = (object, key, value) => defineProperty(object, key, { __proto__: null, value, writable: true, configurable: true });
    const use = (key, what, argument) => host[key] ? host[key](argument) : decline(what);
    let all;
    const $262 = {
      global,
      evalScript: (source) => script("evalScript", String(source)),
      createRealm: () => equip(use("realm", "$262.createRealm")),
      detachArrayBuffer: (buffer) => use("detach", "$262.detachArrayBuffer", buffer),
      gc: () => use("collect", "$262.gc"),
      get IsHTMLDDA() {
        return all === undefined ? all = use("undetectable", "$262.IsHTMLDDA") : all;
      },
      get agent() {
        return decline("$262.agent");
      },
      get AbstractModuleSource() {
        return decline("$262.AbstractModuleSource");
      },
    };
    define(global, "print", print);
    define(global, "$262", $262);
    return $262;
  }

  if (!host.script) return decline("way to run a script as it is");
  if (lacks) return decline(lacks);
  if (imports && !host.module) return decline("modules");
  if (intl && typeof Intl !== "object") return decline("Intl");
  equip(host);
  if (imports) for (const [file, source] of [[name, text], ...fixtures]) host.source(file, source);
  const source = JSON.parse(params).mode === "strict" ? '"use strict";\n' + text : text;

  // An error in the harness is never the one that a negative test expects.
  for (let i = 0; i < harness.length; i++) {
    try {
      host.script(harness[i][0], harness[i][1]);
    } catch (thrown) {
      return fail(`${describe(thrown)} (in ${harness[i][0]})`);
    }
  }
  host.later(0, () => conclude(1));
  if (isModule) {
    return host.module(name, (step, thrown) => {
      if (step) threw(step === "parse" ? step : step === "link" ? "resolution" : "runtime", thrown);
      else ran = true;
    });
  }
  let when = "parse";
  try {
    host.script(name, source, () => {
      when = "runtime";
      if (phase === "parse") fail(expected() + ", and the script was accepted");
    });
    ran = true;
  } catch (thrown) {
    threw(when, thrown);
  }
});
