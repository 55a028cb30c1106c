// The files that the page loads on demand. index is null if it was written without them.
const details = (() => {
  const index = byId("details-data") && dataOf("details-data");
  const KEPT = 64;
  const loading = new Map();

  const start = (integrity) => new Promise((resolve, reject) => {
    const script = document.createElement("script");
    const name = `${index.folder}/${toHex(fromBase64(integrity.slice("sha256-".length)))}.js`;
    // A browser may not read a neighbouring file in order to hash it, and would refuse to run it.
    if (location.protocol !== "file:") script.integrity = integrity;
    script.onload = script.onerror = () => {
      script.remove();
      if (script.details) return resolve(script.details);
      loading.delete(integrity);
      reject(new Error(`${name} is not beside this page, or is not the file that the page was written with.`));
    };
    script.src = name;
    document.head.append(script);
  });

  // load returns the values in a file of a series.
  const load = (series, file) => {
    const integrity = index[series][file];
    if (!loading.has(integrity)) loading.set(integrity, start(integrity));
    if (loading.size > KEPT) loading.delete(loading.keys().next().value);
    return loading.get(integrity);
  };

  return {
    index,
    rows: async () => (await Promise.all(index.rows.map((_, file) => load("rows", file)))).flat(),
    async candidate(number) {
      const file = index.firsts.findLastIndex((first) => first <= number);
      return (await load("candidates", file))[number - index.firsts[file]];
    },
    // cell is for a suite, whose files of candidates hold cells, by their first trials.
    async cell(trial) {
      return (await load("candidates", index.firsts.findLastIndex((first) => first <= trial))).findLast(({ first }) => first <= trial);
    },
    async runs(trial) {
      const files = await Promise.all((trial.runs ?? []).map((file) => load("runs", file)));
      return files.flat().filter((run) => run.trial === trial.trial);
    },
    content: async ([file, at]) => (await load("contents", file))[at],
  };
})();
