// The form around checkRun.

// edit puts a field in a text area, and returns a function that reads its bytes back. A text
// area would alter or hide some bytes, so a field that has any is shown with \x escapes.
function edit(area, field) {
  const bytes = bytesOf(field);
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  if (!/[^\P{C}\n\t]|[\u2028\u2029\ufffd]/u.test(text)) {
    area.value = text;
    return () => utf8(area.value);
  }
  const bare = (byte) => byte === 10 || (byte >= 32 && byte < 127 && byte !== 92);
  area.value = Array.from(bytes, (byte) => (bare(byte) ? String.fromCharCode(byte) : `\\x${toHex([byte])}`)).join("");
  return () => Uint8Array.from(area.value.split(/\\x([0-9a-f]{2})/).flatMap((part, i) => (i % 2 ? parseInt(part, 16) : [...utf8(part)])));
}

// mainField returns the object and key of the text most worth editing in a request or an answer.
function mainField(message, isRequest) {
  const atHand = (file) => file.content || !file.sha256;
  if (isRequest) {
    if (message.kind === "javascript") return [message, "code"];
    if (message.argv) return [message.argv, message.argv.length - 1];
    if (message.files?.some(atHand)) return [message.files.findLast(atHand), "content"];
    return message.steps || message.artifacts ? [message.steps ?? message.artifacts, 0] : [message, "software_mode"];
  }
  if (message.artifacts?.some(atHand)) return [message.artifacts.find(atHand), "content"];
  if (message.kind !== "javascript" && !message.steps) return [message, "outcome_detail"];
  const output = message.steps?.at(-1) ?? message;
  return [output, output.stderr && !output.stdout ? "stderr" : "stdout"];
}

function editMessage(area, original, whyAbsent) {
  area.disabled = !original;
  if (!original) {
    area.value = `Not on this page: ${whyAbsent}.`;
    return () => undefined;
  }
  const message = structuredClone(original);
  const [holder, key] = mainField(message, area.id === "check-request");
  const read = edit(area, holder[key]);
  return () => {
    holder[key] = read();
    return structuredClone(message);
  };
}

function showSteps(steps) {
  byId("check-steps").replaceChildren(...steps.map(({ name, computed, ok }) => {
    const result = ok === undefined ? "– not checked" : ok ? "✓ matches" : "✗ fails";
    return holding("tr", "", element("td", name), element("td", result, ok === false ? "bad" : ""), element("td", computed));
  }));
  const names = (ok) => new Intl.ListFormat("en-GB").format(steps.filter((step) => step.ok === ok).map((step) => `the ${step.name}`));
  const verdict = byId("check-verdict");
  verdict.dataset.state = names(false) ? "failed" : names(undefined) ? "partial" : "verified";
  verdict.className = names(false) ? "bad" : "";
  verdict.textContent = {
    failed: `✗ This is not what was signed: see ${names(false)}.`,
    partial: `All that could be checked here matches, which leaves out ${names(undefined)}.`,
    verified: "✓ This request and this answer are exactly what the key signed.",
  }[verdict.dataset.state];
}

function showError(error) {
  byId("check-steps").replaceChildren();
  const verdict = byId("check-verdict");
  verdict.dataset.state = "error";
  verdict.className = "bad";
  verdict.textContent = `✗ This could not be checked, so nothing is verified: ${error.message}`;
}

function setUpCheck() {
  const { key, requests, runs } = dataOf("check-data");
  let run, readRequest, readAnswer, readPayload;
  let latest = 0;
  const check = async () => {
    const turn = ++latest;
    byId("check-verdict").dataset.state = "checking";
    try {
      const steps = await checkRun({ request: readRequest(), answer: readAnswer(), payload: readPayload() }, run, key);
      if (turn === latest) showSteps(steps);
    } catch (error) {
      if (turn === latest) showError(error);
    }
  };
  const load = () => {
    run = runs[byId("check-run").selectedIndex];
    readRequest = editMessage(byId("check-request"), requests[run.request], run.noRequest);
    readAnswer = editMessage(byId("check-answer"), run.answer, run.noAnswer);
    readPayload = edit(byId("check-receipt"), { base64: run.envelope.payload });
    check();
  };
  byId("check-run").addEventListener("change", load);
  byId("check-reset").addEventListener("click", load);
  for (const area of byId("checker").querySelectorAll("textarea")) area.addEventListener("input", check);
  byId("check-status").hidden = true;
  byId("checker").hidden = false;
  load();
}

if (byId("checker") && crypto.subtle) {
  setUpCheck();
} else if (byId("checker")) {
  byId("check-status").textContent = "Browsers offer cryptography only to pages that come over HTTPS, from localhost or from disk.";
}

