// Curves over time, of one run or several.

const PLOTS = [
  { key: "coverage", title: "Coverage", unit: "% of lightable POIs", shape: "hv", range: [0, 103] },
  { key: "range", title: "Range", unit: "m from the target's centre" },
  { key: "fuel", title: "Fuel", unit: "delta-v, m/s" },
  { key: "pointing", title: "Pointing", unit: "degrees from the camera's axis to the target's centre" },
  { key: "rate", title: "Turning rate", unit: "degrees/s" },
];

function drawPlots(runs) {
  const end = Math.max(1, ...runs.map((run) => run.end));
  const [seconds, unit] = timeUnit(end);
  const { eclipses, keepOut, t95Bound } = runs[0];
  const shade = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", fillcolor: "#e6e4f4", line: { width: 0 } };
  const limit = (text, color, label, where) => ({
    type: "line",
    line: { color, width: 1, dash: "dash" },
    label: { text, font: { size: 11, color }, ...label },
    ...where,
  });
  const level = (y, text, color) =>
    limit(text, color, { textposition: "start", yanchor: "top" }, { xref: "paper", x0: 0, x1: 1, y0: y, y1: y });
  const limits = { coverage: [level(95, "95%", "#667085")], range: [level(keepOut, "keep-out", "#c62828")] };
  if (t95Bound !== null) {
    const where = { yref: "paper", y0: 0, y1: 1, x0: t95Bound / seconds, x1: t95Bound / seconds };
    limits.coverage.push(limit("95% first lit", "#667085", { textposition: "start", xanchor: "left" }, where));
  }

  const cards = PLOTS.map((plot) => {
    const caption = element("figcaption", {}, plot.title, element("small", {}, plot.unit));
    return element("figure", { className: "card" }, caption, element("div", { id: plot.key }));
  });
  $("plots").prepend(...cards);
  for (const { key, shape = "linear", range } of PLOTS) {
    const traces = runs.map((run) => ({
      x: run[key].t.map((t) => t / seconds),
      y: run[key].y,
      name: plain(run.name),
      mode: "lines",
      line: { color: run.color, width: 1.6, shape },
      hovertemplate: `%{y:.4~g} at %{x:.1f} ${unit}`,
    }));
    const layout = {
      height: 230,
      margin: { l: 40, r: 8, t: 6, b: 38 },
      font: { family: "system-ui, sans-serif", size: 11, color: "#475467" },
      showlegend: false,
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      xaxis: { title: { text: `time, ${unit}`, standoff: 4 }, range: [0, end / seconds], showgrid: false, zeroline: false },
      yaxis: { range, rangemode: "tozero", gridcolor: "#e4e7ec", zerolinecolor: "#c8ced8" },
      shapes: [...eclipses.map(([a, b]) => ({ ...shade, x0: a / seconds, x1: b / seconds })), ...(limits[key] ?? [])],
    };
    Plotly.newPlot(key, traces, layout, { displayModeBar: false, responsive: true });
  }
}
