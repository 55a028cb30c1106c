// exploreParallel keeps the chart's narrowed axes in the link, as narrow.NAME=LOW~HIGH, and
// leads from a line to its candidate. It returns what to call after the chart is drawn afresh.
function exploreParallel(chart, { parallelAxis: axes, series: [{ data: lines }] }) {
  const box = chart.getDom();
  const keys = axes.map((axis) => `narrow.${axis.name}`);
  const open = (line) => viewState.set({ candidate: line.value.at(-1), versus: null, trial: null });
  // The chart scrolls sideways sooner than cut its axes' names.
  box.style.minWidth = `${axes.length * (12 + 7.5 * Math.max(...axes.flatMap((axis) => [axis.name, ...(axis.data ?? [])]).map((text) => text.length)))}px`;

  const rangesOf = (key) =>
    (viewState.get(key) ?? "").split(" ").map((range) => range.split("~").map(parseFloat)).filter((ends) => ends.length === 2 && ends.every(Number.isFinite));
  let kept = lines;
  let current = lines.length;
  let applied = null;
  const narrow = ({ brush }) => {
    const ranges = keys.map(rangesOf);
    const crosses = (value, dim) => !ranges[dim]?.length || ranges[dim].some(([low, high]) => value !== null && low <= value && value <= high);
    applied = JSON.stringify(ranges);
    kept = lines.filter((line) => line.value.every(crosses));
    current = kept.length;
    if (brush) ranges.forEach((intervals, dim) => chart.dispatchAction({ type: "axisAreaSelect", parallelAxisId: `axis ${dim}`, intervals }, { silent: true }));
    chart.setOption({ series: [{ id: "kept", data: kept }] });
    byId("narrowed").hidden = ranges.every((intervals) => !intervals.length);
    byId("narrowed").firstElementChild.value = `${kept.length} of ${lines.length} lines are kept.`;
  };
  chart.on("axisareaselected", ({ parallelAxisId, intervals }) => {
    const text = intervals.map((ends) => ends.map((end) => +end.toPrecision(9)).join("~")).join(" ");
    applied = null;
    viewState.set({ [keys[parallelAxisId.split(" ")[1]]]: text || null }, { replace: true });
    narrow({ brush: false });
  });
  viewState.watch(() => applied !== null && applied !== JSON.stringify(keys.map(rangesOf)) && narrow({ brush: true }));
  byId("narrowed").append(button("Show all", () => {
    viewState.set(Object.fromEntries(keys.map((key) => [key, null])));
    box.focus();
  }));

  // The best line is the last, so the arrows go down the ranking from the end.
  const readout = readoutOf(box.closest("figure"));
  const choose = (index) => {
    chart.dispatchAction({ type: "downplay", seriesIndex: 1 });
    const line = kept[(current = index)];
    if (!line) return readout.clear();
    chart.dispatchAction({ type: "highlight", seriesIndex: 1, dataIndex: index });
    readout.show(`${line.name}: rank ${line.value.at(-2)}`, `#candidate=${line.value.at(-1)}`);
  };
  chart.on("click", { seriesIndex: 1 }, ({ data, dataIndex, event }) => (event.zrByTouch && dataIndex !== current ? choose(dataIndex) : open(data)));
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: -1, ArrowUp: 1 }[event.key];
    if (event.key === "Enter" && kept[current]) open(kept[current]);
    if (!step) return;
    event.preventDefault();
    choose(Math.max(0, Math.min(current + step, kept.length - 1)));
  });
  return () => narrow({ brush: true });
}
