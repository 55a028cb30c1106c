// The interactive charts. Their data and axes come from the page; this adds the
// page's colours, and tooltips made of text nodes.
function dressChart(id, option) {
  const style = getComputedStyle(document.documentElement);
  const css = (name) => style.getPropertyValue(`--${name}`).trim();
  const tip = (...lines) => element("div", lines.join("\n"), "tip");
  const narrow = byId(id).clientWidth < 560;
  const axisStyle = () => ({
    axisLine: { lineStyle: { color: css("muted") } },
    axisLabel: { color: css("muted"), hideOverlap: true },
    splitLine: { lineStyle: { color: css("rule") } },
    nameTextStyle: { color: css("ink"), fontWeight: 600 },
  });

  Object.assign(option, {
    animation: false,
    color: css("series").split(/,\s*/),
    textStyle: { fontFamily: css("sans") },
    legend: { show: false },
    tooltip: {
      confine: true,
      backgroundColor: css("paper"),
      borderColor: css("rule"),
      textStyle: { color: css("ink"), fontSize: 13 },
    },
  });
  if (option.xAxis) {
    option.grid = { left: 4, right: 20, top: 12, bottom: 28, containLabel: true };
    Object.assign(option.xAxis[0], axisStyle(), { nameLocation: "middle", nameGap: 28, splitNumber: 4 });
    Object.assign(option.yAxis[0], axisStyle(), { axisTick: { show: false } });
  }

  const [series] = option.series ?? [];
  if (id === "chart-parallel") {
    const axes = option.parallelAxis;
    const ranks = series.data.map((line) => line.value.at(-2));
    const side = (axis) => Math.max(narrow ? 24 : 44, 4.2 * axis.name.length);
    const labels = axes.at(-1).data ?? ["1,000,000"];
    option.parallel = { left: side(axes[0]), right: Math.max(side(axes.at(-1)), 12 + 7 * Math.max(...labels.map((label) => label.length))), top: 36, bottom: 14 };
    axes.forEach((axis, dim) => {
      Object.assign(axis, axisStyle(), { dim, id: `axis ${dim}`, scale: true, splitLine: { show: false }, minInterval: axis.max ? 1 : 0 });
      Object.assign(axis.axisLabel, { color: css("ink"), textBorderColor: css("paper"), textBorderWidth: 3 });
    });
    option.visualMap = {
      show: false, seriesIndex: 1, dimension: axes.length, min: 1, max: Math.max(...ranks),
      inRange: { color: ["c8", "c6", "c4", "c3", "c2"].map(css) },
    };
    // ECharts lets a pointer find the lines that it fades. So the faint ones are a silent series, and parallel.js fills the other.
    option.series = [
      { ...series, silent: true, progressive: 0, lineStyle: { width: 1, color: css("muted"), opacity: 0 }, activeOpacity: 0, inactiveOpacity: 0.05 },
      {
        ...series, id: "kept", progressive: 0,
        lineStyle: { width: 1.25, opacity: ranks.length > 200 ? 0.4 : 0.75 },
        emphasis: { lineStyle: { width: 3, opacity: 1, color: css("outline") } },
      },
    ];
    option.tooltip.formatter = ({ data }) => tip(data.name, `rank ${data.value.at(-2)}`);
  } else if (id === "chart-times") {
    Object.assign(series, { boxWidth: [4, 26], itemStyle: { color: css("c2"), borderColor: css("accent"), borderWidth: 1.5 } });
    const names = ["5th percentile", "lower quartile", "median", "upper quartile", "95th percentile"];
    option.tooltip.formatter = ({ data }) => tip(data.name, ...data.value.slice(-5).map((ms, i) => `${names[i]}: ${ms < 1 ? "<1" : ms} ms`));
  } else {
    // Dashes tell the rooms apart where colours do not.
    option.series?.forEach((line, i) => {
      Object.assign(line, { showSymbol: false, lineStyle: { width: 2, type: ["solid", "dashed", "dotted"][i % 3] } });
    });
    option.grid.top = 36;
    option.legend = { type: "scroll", left: 0, itemStyle: { opacity: 0 }, textStyle: { color: css("ink") }, pageTextStyle: { color: css("muted") } };
    option.tooltip.trigger = "axis";
    option.tooltip.formatter = (points) => tip(`after ${points[0].value[0]} s`, ...points.map((p) => `${p.seriesName}: ${p.value[1]} runs`));
  }
  return option;
}

function drawCharts() {
  for (const figure of document.querySelectorAll(".interactive")) figure.hidden = false;
  for (const id of Object.keys(dataOf("chart-data"))) {
    const chart = echarts.init(byId(id));
    const narrowAgain = id === "chart-parallel" ? exploreParallel(chart, dataOf("chart-data")[id]) : null;
    const draw = () => {
      chart.resize();
      chart.setOption(dressChart(id, dataOf("chart-data")[id]), { notMerge: true });
      narrowAgain?.();
    };
    let width = byId(id).clientWidth;
    new ResizeObserver(([{ target }]) => {
      if (target.clientWidth !== width) draw();
      width = target.clientWidth;
    }).observe(byId(id));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
    draw();
  }
}

if (byId("charts-status")) {
  const status = byId("charts-status");
  const script = document.importNode(byId("echarts").content.firstElementChild, true);
  const name = script.getAttribute("src");
  const fromDisk = location.protocol === "file:";
  // A browser may not read a neighbouring file in order to hash it, and would refuse to run it.
  if (fromDisk) script.removeAttribute("integrity");
  script.addEventListener("load", () => {
    drawCharts();
    status.textContent = fromDisk
      ? `The charts are drawn by ${name}. Your browser checks that file’s hash when this page is served, but cannot when it is opened from disk.`
      : `The charts are drawn by ${name}, whose hash your browser has checked.`;
    status.dataset.state = "drawn";
  });
  script.addEventListener("error", () => {
    status.textContent = `The interactive charts are not shown: ${name} is not beside this page, or is not the pinned version.`;
    status.dataset.state = "missing";
  });
  document.head.append(script);
}

