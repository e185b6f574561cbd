// One stay: its timeline, the drivers of any score, and past patients like it.

import { HOUR, api, card, chip, criticalChip, figure, h, horizonName, keepingFocus, later, level, link, measure, moment, percent, person, shortId, shortMoment, span, stayLink, table, unitName } from "./page.js";
import { timeline } from "./timeline.js";

const outcome = (status) => chip(status === "death" ? "dark" : "plain", { death: "Died", discharge: "Discharged", open: "In hospital" }[status] ?? "Outcome unknown");
const groupName = (name) => name.replace(/^Abnormality of (the )?/, "").replace(/ system$| and blood-forming.*|\/homeostasis/, "");

function drivers(explanation, series) {
  const rows = explanation.features.slice(0, 8);
  const most = Math.max(...rows.map((row) => Math.abs(row.contribution)), 1e-9);
  return rows.map((row) => {
    const [own, width] = [series.find((s) => s.id === row.feature), `${(50 * Math.abs(row.contribution)) / most}%`];
    const value = row.value == null ? "value not stored" : `${measure(row.value)} ${unitName(own?.unit)}`;
    return h("div.driver",
      h("div", own?.name ?? row.feature, h("small", value, row.term && [" · ", h("a", { href: link("explorer", { term: row.term }) }, row.name)])),
      h("div.lever", h(row.contribution > 0 ? "i.raises" : "i.lowers", { style: { width } })),
      h("span.number", `${row.contribution > 0 ? "+" : "−"}${figure(Math.abs(row.contribution), 2)}`));
  });
}

/** The critical values of the risk at a time, and what to know of its score. Only the latest risk has a `present`. */
function flags(data, time, isScored, present) {
  const flagged = data.flagged.find((risk) => risk.as_of === time);
  if (!flagged) return [];
  const values = flagged.critical.map(({ feature, value, measured_at }) => {
    const series = data.series.find((own) => own.id === feature);
    const age = span(((present ?? time) - measured_at) / HOUR);
    const when = `measured ${shortMoment(measured_at)}, ${age} ${present ? "ago" : "earlier"}`;
    return criticalChip(series?.name ?? feature, value, series?.unit, when);
  });
  const fixed = `The model's task fixed this risk at ${moment(flagged.carried_from)}. No later value, critical or not, has changed it.`;
  return [
    values.length > 0 && h("p.notice.critical-values", h("b", `Critical at ${shortMoment(time)} `), values),
    isScored && flagged.carried_from != null && h("p.notice", fixed),
    flagged.warning && h("p.notice", `This risk was made from ${flagged.warning}.`),
  ].filter(Boolean);
}

/** The time that the ages of a stay's values count to: none once it has ended, and for a replay the latest tick. */
function presentTime(ward, stay) {
  if (stay.status !== "open") return null;
  return ward.tick?.replay ? new Date(ward.tick.at).getTime() : Date.now();
}

function attention(cells) {
  if (!cells) return h("p.muted", "Only KGDAL has an attention map, and only while the record still gives this score.");
  const most = Math.max(...cells.map((cell) => cell.attention));
  const rows = [...Map.groupBy(cells, (cell) => cell.group)].map(([group, own]) => [
    h("span", { title: group }, groupName(group)),
    h("div", own.map((cell) => h("i", { title: `${cell.hours_before} h before: ${percent(cell.attention)}`, style: { opacity: 0.05 + 0.95 * Math.sqrt(cell.attention / most) } }))),
  ]);
  return h("div.attention", rows, h("span"), h("div.ends", h("small", `${cells[0].hours_before} h before`), h("small", "the score")));
}

export default async function (ward, parameters) {
  const key = { stay: parameters.stay, model: ward.model };
  const [first, { threshold }] = await Promise.all([api("patient", key), ward.model ? api("scale", { dataset: ward.dataset, model: ward.model }) : {}]);
  const [scores, chart, why, looks, alike] = [h("div.tiles"), h("div"), h("div"), h("div"), h("div")];
  const notices = h("div");
  let drawNotices;
  let [data, lines, horizon, chosen] = [first, null, 0, parameters.at ? Date.parse(parameters.at) : null];

  const slider = h("input.full", {
    type: "range", min: 0, "aria-label": "Time of the score",
    onchange: () => {
      chosen = data.risks[0].points[slider.value][0];
      show();
    },
  });
  const show = () => keepingFocus(paint);

  function paint() {
    const points = data.risks[0]?.points ?? [];
    const index = chosen == null ? points.length - 1 : Math.max(points.findLastIndex(([time]) => time <= chosen), 0);
    const [time, probability, reason] = points[index] ?? [null, null, "no score yet"];
    const at = time && new Date(time).toISOString();
    if (time) lines.mark(time);
    const scoredAt = data.flagged.find((risk) => risk.as_of === time)?.carried_from ?? time;
    drawNotices = () => {
      const present = index === points.length - 1 ? presentTime(ward, data.stay) : null;
      notices.replaceChildren(...flags(data, time, probability != null, present));
    };
    drawNotices();
    Object.assign(slider, { max: points.length - 1, value: index, hidden: points.length < 2, ariaValueText: moment(time) });
    scores.replaceChildren(...data.risks.map((own, k) => h(`button.tile.${probability == null ? "none" : k ? "" : level(probability, threshold)}`, {
      "aria-pressed": String(k === horizon),
      onclick: () => {
        horizon = k;
        show();
      },
    }, h("b", percent(own.points[index]?.[1])), `${horizonName(own.horizon)}, ${probability == null ? "at" : "scored"} ${shortMoment(scoredAt)}`)));
    if (reason) [why, looks].forEach((box) => box.replaceChildren(chip("none", `Not scored: ${reason}`)));
    else {
      const explanation = api("explain", { ...key, at, horizon: data.risks[horizon].horizon });
      why.replaceChildren(later(explanation.then((found) => [...drivers(found, data.series), ...found.warnings.map((text) => h("small.old", text))])));
      looks.replaceChildren(later(explanation.then((found) => attention(found.attention))));
    }
    alike.replaceChildren(later(api("query/similar-stays", { stay: key.stay, at, limit: 6 }).then((rows) =>
      table(rows, { Stay: (r) => stayLink(r.stay), Patient: person, "#Likeness": (r) => figure(r.cosine, 2), Outcome: (r) => outcome(r.outcome) }))));
  }

  function draw() {
    lines?.close();
    lines = timeline(data, threshold, (time) => {
      const times = (data.risks[0]?.points ?? []).map(([own]) => own);
      chosen = times.reduce((best, own) => (Math.abs(own - time) < Math.abs(best - time) ? own : best), times[0]);
      show();
    });
    chart.replaceChildren(lines.element);
    show();
  }

  async function refresh() {
    const latest = await api("patient", key);
    if (JSON.stringify(latest) === JSON.stringify(data)) return drawNotices();
    data = latest;
    draw();
  }

  draw();
  const { stay } = data;
  const facts = [person(stay), stay.units.at(-1), `admitted ${moment(stay.admitted_at)}`, stay.ended_at && `ended ${moment(stay.ended_at)}`, ...stay.comorbidities];
  const ranges = data.is_child ? "A child has no reference ranges here, because they are those of adults." : "Shaded bands are reference ranges.";
  const element = h("div",
    h("div.heading",
      h("div", h("h1", shortId(stay.stay), " ", outcome(stay.status)), h("p.muted", facts.filter(Boolean).join(" · "), " · ", h("a", { href: link("explorer", { stay: stay.stay }) }, "Open in the graph"))),
      scores),
    notices,
    h("div.split",
      card("Timeline", `Click a time, or move the slider, to see the reasons for that score. ${ranges}`, slider, chart),
      h("div",
        card("Drivers", "How far each measurement raises (+) or lowers (−) the log-odds of death, with the value that the score saw.", why),
        card("Attention", "Where the network looked, by group and time. It is not a reason for the score.", looks),
        card("Similar past patients", "By the phenotypes known at that time.", alike))));
  return { element, refresh, close: () => lines.close() };
}
