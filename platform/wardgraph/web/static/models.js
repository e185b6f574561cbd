// Models, drift, trajectory clusters and runs.

import { api, card, chip, figure, h, horizonName, later, line, moment, percent, table } from "./page.js";

const OUTCOMES = { death: "#d55e00", discharge: "#0072b2", open: "#8795a2" };

async function models(dataset) {
  const [rows, reports] = await Promise.all([api("query/models"), api("reports")]);
  const results = rows.flatMap((row) => reports[row.model].evaluation.metrics.map((metrics, k) => ({ ...row, ...metrics, first: !k, ...reports[row.model].evaluation })));
  return table(results, {
    Model: (r) => r.first && [h("b", r.model), " ", r.promoted_for.includes(dataset) && chip("good", "Promoted"), r.shadow_for.includes(dataset) && chip("plain", "Shadow"),
      r.simulated && chip("raised", "Simulated"), r.hindsight && chip("raised", "Hindsight cohort")],
    Kind: (r) => r.first && r.kind,
    Trained: (r) => r.first && `${moment(r.created_at)} on ${r.dataset}`,
    "Judged on": (r) => r.first && `${r.stays} ${r.protocol} stays, task ${r.task}`,
    Horizon: (r) => horizonName(r.horizon),
    "#AUROC (95% interval)": (r) => `${figure(r.auroc)} (${figure(r.auroc_low, 2)} to ${figure(r.auroc_high, 2)})`,
    "#AUPRC": (r) => figure(r.auprc),
    "#Brier": (r) => figure(r.brier),
    "#Slope": (r) => figure(r.calibration_slope, 2),
  });
}

const drift = ({ drift: rows }) => h("div.tall", table(rows.toSorted((a, b) => b.drifted - a.drifted || b.shift - a.shift), {
  Input: (r) => r.name,
  "#Shift": (r) => figure(r.shift, 2),
  "#Missing": (r) => percent(r.missing),
  "#In training": (r) => percent(r.missing_in_training),
  "": (r) => r.drifted && chip("high", "Drifted"),
}));

const deaths = ({ outcomes }) => table(outcomes, {
  Horizon: (r) => horizonName(r.horizon),
  "#Scores": (r) => r.n,
  "#Predicted": (r) => percent(r.predicted),
  "#Observed (95% interval)": (r) => (r.observed ? `${percent(r.observed)} (${percent(r.observed_low)} to ${percent(r.observed_high)})` : "no deaths"),
  "#AUROC": (r) => figure(r.auroc),
});

function clusters({ stays }) {
  const groups = [...Map.groupBy(stays, (stay) => stay.cluster)].sort(([a], [b]) => a - b);
  const path = ({ risks, outcome, stay }) => h("path", { stroke: OUTCOMES[outcome], "stroke-width": outcome === "death" ? 2 : 0.7, "stroke-dasharray": outcome === "open" && "2 2", d: line(risks.map((p, i) => [(240 * i) / (risks.length - 1), 128 - 126 * p])) }, h("title", stay));
  return h("div.clusters", groups.map(([, own]) => h("div",
    h("svg", { viewBox: "0 0 240 130", role: "img", "aria-label": "Trajectories" }, own.map(path)),
    h("small", `${own.length} ${own.length > 1 ? "stays" : "stay"}, ${own.filter((stay) => stay.outcome === "death").length} died`))));
}

const runs = (rows) => h("div.tall", table(rows, {
  Time: (r) => moment(r.as_of),
  Kind: (r) => r.kind,
  Status: (r) => chip({ done: "good", failed: "high", missed: "high" }[r.status] ?? "plain", r.status),
  "#Stays": (r) => r.stays,
  "#Not scored": (r) => r.unscored,
  "#Alerts": (r) => r.alerts,
  "#Seconds": (r) => figure(r.seconds, 1),
  "": (r) => r.error ?? r.candidate,
}));

export default async function ({ dataset, model }) {
  const scored = (path) => (model ? api(path, { dataset, model }) : Promise.reject(new Error("This dataset has no risks yet.")));
  const [listed, recent, monitoring] = [models(dataset), api("query/runs", { dataset }), scored("monitor")];
  const element = h("div",
    h("div.heading", h("h1", "Models and runs")),
    card("Models", null, later(listed)),
    card("Trajectory clusters", "Risk from 0 to 100% over each stay, grouped by dynamic time warping. Thick lines died, thin ones left, and dotted ones are still in.", later(scored("clusters").then(clusters))),
    h("div.halves",
      card("Drift", "The last 30 days against training, by the population stability index.", later(monitoring.then(drift))),
      h("div",
        card("Predicted and observed deaths", "Scores whose horizon has passed, for patients that the model did not learn from.", later(monitoring.then(deaths))),
        card("Runs", null, later(recent.then(runs))))));
  return { element };
}
