// Recomputes a run's digests and checks its signature, as docs/bundle.md specifies them.
const utf8 = (text) => new TextEncoder().encode(text);
const fromBase64 = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const joinBytes = async (parts) => new Uint8Array(await new Blob(parts).arrayBuffer());
const sha256 = async (bytes) => toHex(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)));

// bytesOf takes a field as a bundle writes it: absent, text, a number, a flag or base64.
function bytesOf(value = "") {
  if (value instanceof Uint8Array) return value;
  return value?.base64 === undefined ? utf8(String(value)) : fromBase64(value.base64);
}

async function digestOf(domain, fields) {
  const parts = [domain, ...fields.flat()].map(bytesOf).flatMap((bytes) => {
    const length = new DataView(new ArrayBuffer(8));
    length.setBigUint64(0, BigInt(bytes.length));
    return [length, bytes];
  });
  return sha256(await joinBytes(parts));
}

const listFields = (name, items = [], fieldsOf) => [[name, items.length], ...items.flatMap(fieldsOf)];
const textFields = (name, itemName, items) => listFields(name, items, (item) => [[itemName, item]]);

// A file that has a digest is known by it. Where its content is at hand, the digest is computed and not believed.
async function fileFields(prefix, file) {
  if (!file.sha256) return [[`${prefix}_path`, file.path], [`${prefix}_content`, file.content]];
  const content = bytesOf(file.content);
  const [digest, size] = file.content ? [await sha256(content), content.length] : [file.sha256, file.size ?? 0];
  return [["path", file.path], ["sha256", digest], ["size", size], ["executable", !!file.executable]].map(([name, value]) => [`${prefix}_${name}`, value]);
}

const filesFields = async (name, prefix, files = []) => listFields(name, await Promise.all(files.map((file) => fileFields(prefix, file))), (fields) => fields);

// These lists count only in a request that has one of them.
const commandLists = Object.entries({ argv: "argument", env: "variable", folders: "folder_path", outputs: "output_pattern" });
const commandFields = (request) => (commandLists.some(([name]) => request[name]?.length)
  ? commandLists.flatMap(([name, itemName]) => textFields(name, itemName, request[name]))
  : []);

const sandboxFields = (sandbox) => [
  ["sandbox_image", sandbox.image], ["sandbox_context", sandbox.context], ["sandbox_build_ms", sandbox.build_ms ?? 0], ["sandbox_workdir", sandbox.workdir],
  ...textFields("sandbox_env", "variable", sandbox.env),
  ["sandbox_milli_cpus", sandbox.milli_cpus ?? 0], ["sandbox_memory_bytes", sandbox.memory_bytes ?? 0], ["sandbox_network", !!sandbox.network],
  ...textFields("sandbox_carry", "carry_path", sandbox.carry),
];

const outputFields = (prefix, output) => [
  ["exit_code", output.exit_code ?? 0], ["timed_out", !!output.timed_out], ["stdout", output.stdout], ["stderr", output.stderr],
  ["stdout_truncated", !!output.stdout_truncated], ["stderr_truncated", !!output.stderr_truncated],
].map(([name, value]) => [prefix + name, value]);

const requestDigest = async (request) => digestOf("plimsoll.run-request.v2", [
  ...["protocol", "minimum_isolation", "timeout_ms", "software_mode"].map((name) => [name, request[name]]),
  ...textFields("software_identities", "software_identity", request.software_identities),
  ["kind", request.kind],
  ...(request.kind === "javascript" ? [["code", request.code], ["grant_profile", ""]] : [
    ["grant_profile", ""],
    ...await filesFields("files", "file", request.files),
    ...textFields("steps", "step_command", request.steps),
    ...textFields("artifacts", "artifact_path", request.artifacts),
    ...commandFields(request),
    ...(request.user ? [["user", request.user]] : []),
    ...(request.sandbox ? sandboxFields(request.sandbox) : []),
    ...(request.folder || request.process || request.read_bytes || request.label
      ? [["folder", request.folder], ["process", request.process], ["read_bytes", request.read_bytes ?? 0], ["label", request.label]]
      : []),
  ]),
]);

const resultDigest = async (result) => digestOf("plimsoll.run-result.v1", [
  ["kind", result.kind],
  ...(result.kind === "javascript" ? outputFields("", result) : [
    ["outcome", result.outcome ?? 0], ["outcome_detail", result.outcome_detail], ["artifacts_truncated", !!result.artifacts_truncated],
    ...listFields("steps", result.steps, (step) => [["step_command", step.command], ...outputFields("step_", step)]),
    ...await filesFields("artifacts", "artifact", result.artifacts),
  ]),
]);

const recordDigest = (record) => digestOf("plimsoll.run-record.v4", [
  "request_sha256", "result_sha256", "unanswered", "provider", "isolation", "environment", "policy", "software_identity",
  "software_rule_id", "instance", "started_unix_ms", "ended_unix_ms", "session", "sequence", "previous_sha256",
].map((name) => [name, record[name]]));

// checkRun returns a step for each check. Its ok is undefined if the check could not be made.
async function checkRun({ request, answer, payload }, run, keyText) {
  let statement;
  try {
    statement = JSON.parse(new TextDecoder().decode(payload));
  } catch {
    // An edit broke the receipt's JSON, so no digest can match it.
  }
  const receipt = statement?.predicate ?? {};
  const compare = (name, computed, ...signed) => ({ name, computed, ok: signed.every((digest) => digest === computed) });
  const absent = (name, why) => ({ name, computed: `not on this page: ${why}` });
  const pkix = fromBase64(keyText.replace(/-----.*?-----|\s/g, ""));
  const [{ keyid, sig }] = run.envelope.signatures;
  const type = run.envelope.payloadType;
  const signed = await joinBytes([`DSSEv1 ${utf8(type).length} ${type} ${payload.length} `, payload]);
  const key = await crypto.subtle.importKey("spki", pkix, "Ed25519", false, ["verify"]).catch(() => null);
  return [
    request ? compare("request digest", await requestDigest(request), receipt.request_sha256) : absent("request digest", run.noRequest),
    answer ? compare("result digest", await resultDigest(answer), receipt.result_sha256) : absent("result digest", run.noAnswer),
    compare("record digest", await recordDigest(receipt), receipt.record_sha256, statement?.subject?.[0]?.digest?.sha256),
    compare("key ID", await sha256(pkix), ...(keyid ? [keyid] : [])),
    key
      ? { name: "signature", computed: `Ed25519 over ${signed.length} bytes`, ok: await crypto.subtle.verify("Ed25519", key, fromBase64(sig), signed) }
      : { name: "signature", computed: "this browser has no Ed25519" },
  ];
}

