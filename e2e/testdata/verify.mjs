// A second verifier, which follows docs/bundle.md and shares no code with fanseal.
// It checks the chain, the signatures, the digests and the sessions, and leaves out the verdicts.
//   node verify.mjs BUNDLE.jsonl
import assert from "node:assert/strict";
import { createHash, createPublicKey, verify } from "node:crypto";
import { readFileSync } from "node:fs";

const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const bytes = (value = "") => (value.base64 === undefined ? Buffer.from(String(value)) : Buffer.from(value.base64, "base64"));
const ESCAPES = { '"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const quote = (text) =>
  `"${String(text).replace(/["\\\0-\x1f\u2028\u2029]/g, (c) => ESCAPES[c] ?? `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;
const object = (pairs) => `{${pairs.map(([name, value]) => `${quote(name)}:${value}`).join(",")}}`;

function digest(domain, fields) {
  const hash = createHash("sha256");
  for (const item of [domain, ...fields]) {
    const data = Buffer.isBuffer(item) ? item : bytes(item);
    const length = Buffer.alloc(8);
    length.writeBigUInt64BE(BigInt(data.length));
    hash.update(length).update(data);
  }
  return hash.digest("hex");
}

const list = (name, items, each) => [name, items?.length ?? 0, ...(items ?? []).flatMap(each)];
const files = (name, prefix, items) => list(name, items, (file) => [`${prefix}_path`, file.path, ...(file.sha256
  ? [`${prefix}_sha256`, file.sha256, `${prefix}_size`, file.size ?? 0, `${prefix}_executable`, file.executable ?? false]
  : [`${prefix}_content`, file.content])]);
const EXTRAS = Object.entries({ argv: "argument", env: "variable", folders: "folder_path", outputs: "output_pattern" });
const OUTPUT = { exit_code: 0, timed_out: false, stdout: "", stderr: "", stdout_truncated: false, stderr_truncated: false };
const output = (prefix, from) => Object.entries(OUTPUT).flatMap(([name, absent]) => [prefix + name, from[name] ?? absent]);
const RECORD = `request_sha256 result_sha256 unanswered provider isolation environment policy software_identity
  software_rule_id instance started_unix_ms ended_unix_ms session sequence previous_sha256`.split(/\s+/);

const requestDigest = (r) => digest("plimsoll.run-request.v2", [
  "protocol", 4, "minimum_isolation", r.minimum_isolation, "timeout_ms", r.timeout_ms,
  "software_mode", "", "software_identities", 0, "kind", r.kind,
  ...(r.kind === "javascript" ? ["code", r.code, "grant_profile", ""] : [
    "grant_profile", "", ...files("files", "file", r.files),
    ...list("steps", r.steps, (step) => ["step_command", step]),
    ...list("artifacts", r.artifacts, (path) => ["artifact_path", path]),
    ...(EXTRAS.some(([name]) => r[name]?.length) ? EXTRAS.flatMap(([name, item]) => list(name, r[name], (text) => [item, text])) : []),
  ]),
]);

const resultDigest = (r) => digest("plimsoll.run-result.v1", [
  "kind", r.kind,
  ...(r.kind === "javascript" ? output("", r) : [
    "outcome", r.outcome ?? 0, "outcome_detail", r.outcome_detail, "artifacts_truncated", r.artifacts_truncated ?? false,
    ...list("steps", r.steps, (step) => ["step_command", step.command, ...output("step_", step)]),
    ...files("artifacts", "artifact", r.artifacts),
  ]),
]);

const texts = readFileSync(process.argv[2], "utf8").split("\n").slice(0, -1);
const { plan, batch, format, key: pem } = JSON.parse(texts[0]);
const key = createPublicKey(pem);
const planDigest = sha256(texts[0].slice(texts[0].indexOf(',"plan":') + 8, texts[0].lastIndexOf(',"sources":[')));
const sources = new Map(), submissions = new Map(), sessions = new Map(), rooms = new Map(), outputs = new Set();

function checkSignature(type, payload, signature) {
  const message = Buffer.concat([Buffer.from(`DSSEv1 ${type.length} ${type} ${payload.length} `), payload]);
  assert(verify(null, message, key, Buffer.from(signature, "base64")), "a signature is wrong");
}

// takeRows takes one row of each axis from a number, and returns what is left of it.
function takeRows(axes = [], number) {
  const pairs = [];
  for (const { columns } of [...axes].reverse()) {
    const rows = columns[0].values.length;
    pairs.unshift(...columns.map(({ name, values }) => [name, values[number % rows]]).filter(([, value]) => value !== ""));
    number = Math.floor(number / rows);
  }
  return [pairs, number];
}

const wholeAsIntegers = (text) => text.replace(/"(?:[^"\\]|\\.)*"|-?(0)\.0(?=[,\]}])|(-?\d+)\.0(?=[,\]}])/g, (all, zero, whole) => zero ?? whole ?? all);

function trialOf(number) {
  const seeds = plan.seeds ? [{ columns: [{ name: "seed", values: plan.seeds }] }] : [];
  const [noise, candidate] = takeRows([...(plan.scenario_axes ?? []), ...seeds], number);
  const points = (plan.candidate_axes ?? []).reduce((count, axis) => count * axis.columns[0].values.length, 1);
  const control = plan.controls?.[candidate - (plan.entries?.length ?? 1) * points];
  const [point, entryNumber] = takeRows(plan.candidate_axes, control ? 0 : candidate);
  const entry = control ?? plan.entries?.[entryNumber];
  return { entry, pairs: [...point, ...noise], noise: format > 1 ? wholeAsIntegers(object(noise)) : object(noise), params: object([...(entry ? [["name", quote(entry.name)]] : []), ...point, ...noise]) };
}

function callsOf(entry) {
  const written = plan.task.files?.map((file) => ({ path: file.name, parts: [{ source: file.sha256 }] }));
  const first = entry.first ?? { kind: "project", files: written, steps: plan.task.setup };
  return [first, ...(entry.calls ?? []), { kind: "project", artifacts: plan.task.outputs }];
}

function expand(words = [], { entry, pairs, noise }) {
  const given = pairs.map(([name, value]) => [name, value.startsWith('"') ? JSON.parse(value) : value]);
  const values = new Map([["name", entry?.name], ...given, ["params", ".fanseal/params.json"], ["", noise]]);
  const flags = pairs.flatMap(([name, text], i) => {
    const value = JSON.parse(text), items = (text.match(/"(?:[^"\\]|\\.)*"|[^"]/g) ?? []).slice(1, -1);
    if (value === false || value === null) return [];
    if (!Array.isArray(value)) return [value === true ? `--${name}` : `--${name}=${given[i][1]}`];
    let depth = 0;
    const split = items.map((c) => ((depth += "[{".includes(c) - "]}".includes(c)) === 0 && c === "," ? "\0" : c)).join("");
    return [`--${name}`, ...(split ? split.split("\0") : []).map((item) => (item.startsWith('"') ? JSON.parse(item) : item))];
  });
  return words.flatMap((word) => word === "${flags}" && !values.has("flags") ? flags : word === "${args}" ? given.map(([name, value]) => `--${name}=${value}`)
    : word.replace(/\$\$\{|\$\{([^{}]*)\}/g, (_, name) => (name === undefined ? "${" : values.get(name) ?? "")));
}

function requestOf({ trial, stage, sequence }, { submission, kept = [] } = {}) {
  const slots = { ...trialOf(trial), submission }, { entry } = slots;
  const join = (parts) => Buffer.concat((parts ?? []).map(({ text, source, slot }) => {
    if (slot === "params_json") return bytes(slots.params + "\n");
    if (slot) return slot === "candidate" ? join(slots.entry?.parts) : bytes(quote(slots[slot]));
    return source ? sources.get(source) : bytes(text);
  }));
  const template = sequence ? callsOf(slots.entry)[sequence - 1] : plan[stage].template;
  return {
    ...template, minimum_isolation: plan.min_isolation, timeout_ms: plan.limits.time_ms,
    code: join(template.code), files: [
      ...(template.files ?? []).map((file) => (file.path ? { ...file, content: file.sha256 ? "" : join(file.parts) }
        : { path: entry.name, sha256: entry.sha256, size: sources.get(entry.sha256).length, executable: entry.executable })),
      ...kept.map((file) => ({ ...file, path: `outputs/${file.path}` })),
    ],
    argv: expand(template.argv, slots), env: expand(template.env, slots),
  };
}

function noteSubmission(receipt, result) {
  if (!plan.checker || receipt.ending !== "ok" || receipt.purpose === "triage" || receipt.stage !== "program") return;
  const earlier = submissions.get(receipt.trial) ?? [];
  if (earlier.length && plan.agree.compare !== "metrics") return;
  const add = (made) => submissions.set(receipt.trial, [...earlier, requestDigest(requestOf({ trial: receipt.trial, stage: "checker" }, made))]);
  if (!plan.task) {
    add({ submission: quote(bytes((result.steps?.at(-1) ?? result).stdout)), kept: result.artifacts });
  } else if (receipt.sequence === callsOf(trialOf(receipt.trial).entry).length) {
    add({ submission: object((result.artifacts ?? []).map(({ path, content }) => [path, quote(bytes(content))])) });
  }
}

function checkRun({ envelope, request, result }) {
  const payload = Buffer.from(envelope.payload, "base64");
  checkSignature("application/vnd.in-toto+json", payload, envelope.signatures[0].sig);
  assert.equal(envelope.signatures[0].keyid, sha256(key.export({ type: "spki", format: "der" })));
  const { subject, predicate: receipt } = JSON.parse(payload);
  const room = rooms.get(receipt.room);
  assert.deepEqual([receipt.batch, receipt.plan_sha256, receipt.provider, receipt.isolation], [batch, planDigest, room.provider, room.isolation]);
  assert.equal(subject[0].digest.sha256, digest("plimsoll.run-record.v4", RECORD.flatMap((name) => [name, receipt[name]])));
  assert((receipt.stage === "checker" ? submissions.get(receipt.trial) : [requestDigest(request ?? requestOf(receipt))]).includes(receipt.request_sha256));
  for (const file of result?.artifacts ?? []) {
    if (file.sha256 && !outputs.has(file.sha256)) assert.equal(sha256(bytes(file.content)), file.sha256);
    outputs.add(file.sha256);
  }
  assert.equal(receipt.result_sha256, result ? resultDigest(result) : "");
  noteSubmission(receipt, result);
  if (receipt.session) {
    assert.deepEqual([receipt.sequence - 1, receipt.previous_sha256], sessions.get(receipt.session) ?? [0, ""]);
    sessions.set(receipt.session, [receipt.sequence, receipt.record_sha256]);
  }
}

assert([1, 2].includes(format));
let previous = "", runs = 0, line;
for (const text of texts) {
  line = JSON.parse(text);
  assert.equal(line.prev, previous);
  previous = sha256(text);
  if (["plan", "close", "checkpoint", "seal"].includes(line.type)) {
    checkSignature("application/vnd.fanseal.line+json", Buffer.from(text.replace(/,"sig":"[^"]*"}$/, "}")), line.sig);
  }
  for (const source of line.sources ?? []) {
    assert.equal(source.sha256, sha256(bytes(source.content)));
    sources.set(source.sha256, bytes(source.content));
  }
  if (line.type === "room" && !line.sat_out) rooms.set(line.name, line);
  if (line.type === "run") {
    checkRun(line);
    runs++;
  }
  if (line.type === "close") {
    assert.deepEqual([line.calls, line.last_sha256], sessions.get(line.session));
    sessions.delete(line.session);
  }
}
for (const file of [plan.program, plan.checker].flatMap((stage) => stage?.template.files ?? [])) {
  if (file.sha256) assert.equal(sha256(Buffer.concat(file.parts.map(({ source }) => sources.get(source)))), file.sha256);
}
assert.deepEqual([line.type, line.runs, sessions.size], ["seal", runs, 0]);
console.log(`${runs} runs verified`);
