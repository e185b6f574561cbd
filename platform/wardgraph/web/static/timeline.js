// Risks, measurements, support and phenotypes of one stay, on one time axis.

import { HOUR, chip, h, horizonName, measure, moment, shortMoment, unitName } from "./page.js";

const RISK_COLOURS = ["#c8321a", "#c96f1a", "#7d6a3d"];
const VITALS = ["heart_rate", "systolic_bp", "diastolic_bp", "mean_bp", "respiratory_rate", "spo2", "temperature", "gcs"];
const DASHES = [[], [7, 4], [2, 3]];
const EDGE = 38;
const AXIS = { stroke: "#62707d", font: "11px system-ui", ticks: { show: false }, grid: { stroke: "#edf0f3", width: 1 } };

/** `choose` is called with the time of a click. */
export function timeline(data, threshold, choose) {
  const admitted = Date.parse(data.stay.admitted_at);
  const lasts = [...data.series.map((s) => s.times.at(-1)), data.risks[0]?.points.at(-1)?.[0] ?? 0, Date.parse(data.stay.ended_at) || 0];
  const [start, end] = [admitted, Math.max(admitted + HOUR, ...lasts)];
  const share = (time) => Math.min(Math.max((time - start) / (end - start), 0), 1);
  const marker = h("i.marker", { hidden: true });
  const [plots, readouts] = [[], []];

  function row(label, content) {
    const onclick = (event) => {
      const box = event.currentTarget.getBoundingClientRect();
      choose(start + ((event.clientX - box.left - EDGE) / (box.width - EDGE)) * (end - start));
    };
    return h("div.row", h("div.label", label), h("div.track", { onclick }, content));
  }

  function plot(height, columns, options) {
    const box = h("div", { style: { height: `${height}px` } });
    plots.push({ box, height, columns, options });
    return box;
  }

  function band(low, high, colour) {
    return (chart) => {
      const { left, top, width, height } = chart.bbox;
      const [y0, y1] = [high, low].map((v) => Math.min(Math.max(chart.valToPos(v, "y", true), top), top + height));
      chart.ctx.fillStyle = colour;
      chart.ctx.fillRect(left, y0, width, y1 - y0);
    };
  }

  /** Draws a ring for each value that another, measured at the same time, stands for. */
  function rings({ times, values }) {
    return (chart) => {
      chart.ctx.save();
      chart.ctx.strokeStyle = AXIS.stroke;
      chart.ctx.lineWidth = uPlot.pxRatio;
      times.forEach((time, i) => {
        if (time < start) return;
        const x = chart.valToPos(time, "x", true);
        const y = chart.valToPos(values[i], "y", true);
        chart.ctx.beginPath();
        chart.ctx.arc(x, y, 2 * uPlot.pxRatio, 0, 2 * Math.PI);
        chart.ctx.stroke();
      });
      chart.ctx.restore();
    };
  }

  function riskRow() {
    const colour = (k) => RISK_COLOURS[k % RISK_COLOURS.length];
    const columns = [data.risks[0].points.map(([time]) => time), ...data.risks.map(({ points }) => points.map(([, p]) => p))];
    const legend = data.risks.map(({ horizon }, k) => h("div", h("i.stroke", { style: { borderTop: `2px ${["solid", "dashed", "dotted"][k % 3]} ${colour(k)}` } }), horizonName(horizon)));
    return row([h("b", "Risk of death"), legend, h("small", "Shaded: above the alert threshold")], plot(210, columns, {
      range: (_, low, high) => [0, Math.min(1, Math.max(0.1, 1.12 * high))],
      axes: [
        { ...AXIS, side: 0, size: 24, space: 90, values: (_, ticks) => ticks.map(shortMoment) },
        { ...AXIS, size: EDGE, gap: 2, values: (_, ticks) => ticks.map((p) => `${Math.round(100 * p)}%`) },
      ],
      series: [{}, ...data.risks.map((_, k) => ({ stroke: colour(k), width: k ? 1.4 : 2.4, dash: DASHES[k % 3], points: { show: columns[0].length < 12 } }))],
      hooks: { drawClear: [band(threshold, 1, "#fdf1ee")] },
    }));
  }

  function valueRow(series) {
    const readout = h("span.readout");
    readouts.push((time) => {
      const latest = series.times.findLastIndex((own) => own <= time);
      const value = series.values[latest];
      const rivals = series.rivals.values.filter((_, i) => series.rivals.times[i] === series.times[latest]);
      const flag = value < series.reference?.[0] ? "↓ " : value > series.reference?.[1] ? "↑ " : "";
      readout.textContent = value == null ? "–" : flag + measure(value);
      if (rivals.length) readout.append(h("small", ` also ${rivals.map(measure).join(", ")}`));
      readout.classList.toggle("up", flag !== "");
    });
    const values = [...series.values, ...series.rivals.values];
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const margin = 0.2 * (high - low) || 1;
    return row([readout, series.name, h("small", unitName(series.unit))], plot(42, [series.times, series.values], {
      range: () => [low - margin, high + margin],
      axes: [{ show: false }, { ...AXIS, size: EDGE, gap: 2, font: "10px system-ui", grid: { show: false }, splits: () => [low, high], values: (_, ticks) => ticks.map(measure) }],
      series: [{}, { stroke: "#0b6aa8", width: 1.2, points: { show: series.times.length < 40, size: 4, fill: "#0b6aa8" } }],
      hooks: { drawClear: series.reference ? [band(...series.reference, "#eef6f1")] : [], draw: [rings(series.rivals)] },
    }));
  }

  function lane(name, periods, kind) {
    const bars = periods.map(([from, to]) => h(`i.${kind}`, {
      title: `${moment(from)} to ${to ? moment(to) : "now"}`,
      style: { left: `${100 * share(from)}%`, width: `${100 * (share(to || end) - share(from))}%` },
    }));
    return row(name, h("div.lane", bars));
  }

  const flags = data.series.filter((s) => s.unit === "flag");
  const vitals = VITALS.flatMap((id) => data.series.filter((s) => s.id === id));
  const labs = data.series.filter((s) => !flags.includes(s) && !vitals.includes(s));
  const episodes = Map.groupBy(data.phenotypes, (episode) => episode.name);
  const sections = {
    "Vital signs": vitals.map(valueRow),
    Support: flags.map((s) => lane(s.name, s.times.flatMap((time, i) => (s.values[i] ? [[time, s.times[i + 1]]] : [])), "support")),
    "Laboratory and other values": labs.map(valueRow),
    Phenotypes: [...episodes].map(([name, own]) => lane(name, own.map((e) => [Date.parse(e.onset), Date.parse(e.end)]), "episode")),
  };
  const element = h("div.timeline", h("div.overlay", marker),
    data.risks[0]?.points.length ? riskRow() : chip("none", "This stay has no risks"),
    Object.entries(sections).map(([title, rows]) => rows.length > 0 && h("details", { open: true }, h("summary", title), rows)));

  const resizing = new ResizeObserver(() => {
    const width = element.querySelector(".track")?.clientWidth;
    for (const own of width ? plots : []) {
      const { range, ...options } = own.options;
      if (own.chart?.width === width) continue;
      own.chart?.destroy();
      own.chart = new uPlot({
        ...options, width, height: own.height, ms: 1, padding: [3, 0, 5, 0], legend: { show: false },
        tzDate: (time) => uPlot.tzDate(new Date(time), "Etc/UTC"),
        cursor: { y: false, drag: { x: false }, points: { show: false } },
        scales: { x: { range: [start, end] }, y: { range } },
      }, own.columns, own.box);
    }
  });
  resizing.observe(element);

  function mark(time) {
    marker.hidden = false;
    marker.style.left = `${100 * share(time)}%`;
    readouts.forEach((show) => show(time));
  }

  function close() {
    resizing.disconnect();
    plots.forEach((own) => own.chart?.destroy());
  }

  mark(end);
  return { element, mark, close };
}
