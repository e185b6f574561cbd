// The ward board.

import { HOUR, api, chip, criticalChip, h, horizonName, keepingFocus, level, line, link, moment, percent, person, span, stayLink } from "./page.js";

const MOST = 2000;
const PAGE = 100;
const OLD_DATA = 6;

/** The change since the last score that is at least 12 hours older. */
function rise(row) {
  const before = row.trend.findLast(([hours]) => hours <= -12)?.[1];
  return before == null || row.probability == null ? null : row.probability - before;
}

function trend(row, threshold) {
  const top = Math.max(threshold < 1 ? threshold : 0.1, ...row.trend.map(([, p]) => p));
  const points = row.trend.map(([hours, p]) => [126 + hours * 5, p == null ? null : 29 - (25 * p) / top]);
  const [x, y] = points.at(-1) ?? [];
  return h(`svg.trend.${level(row.probability, threshold)}`, { viewBox: "0 0 132 32", role: "img", "aria-label": "Risk over 24 hours" },
    h("line", { x1: 6, x2: 126, y1: 29, y2: 29 }), h("path", { d: line(points) }), y != null && h("circle", { cx: x, cy: y, r: 2.6 }));
}

/** What a reader must know about the model before trusting the board. */
function modelNotices(ward, models, rows) {
  const scored = rows.filter((row) => row.probability != null);
  const fewInputs = scored.filter((row) => row.warning);
  const model = models.find((own) => own.model === ward.model);
  const notices = [
    !ward.promoted && `Model ${ward.model} is not promoted, so it raises no alerts. Run wardgraph model promote.`,
    model?.hindsight && `Model ${ward.model} learned from cohort ${model.cohort}, which was chosen with hindsight. Its risks may not hold on a ward.`,
    fewInputs.length > scored.length / 2 && `${fewInputs.length} of the ${scored.length} risks were made with much of the model's input absent.`,
  ];
  return notices.filter(Boolean).map((text) => h("p.notice", text));
}

function lateNotice(tick) {
  if (!tick?.at) return "No tick has scored this ward yet. Run wardgraph schedule.";
  return `Scoring is not up to date: the last tick was at ${moment(tick.at)}. Run wardgraph schedule.`;
}

export default async function (ward, parameters) {
  if (!ward.model) throw new Error(`Dataset ${ward.dataset} has no risks to show. Run wardgraph model promote and wardgraph score.`);
  const state = { rows: [], sort: "risk", down: true, text: "", only: "", shown: PAGE };
  const [summary, board, notice] = [h("div.tiles"), h("div.wide"), h("p.notice", { hidden: true })];
  const when = h("input", { type: "datetime-local", id: "when", onchange: () => go(when.value && `${when.value}Z`) });
  const go = (at) => (location.hash = link("ward", { dataset: ward.dataset, at }));
  const aboutModel = h("div");
  const featureNames = await api("features");
  const criticalNames = (row) => row.critical.map((feature) => featureNames[feature] ?? feature);
  let at, threshold;

  function criticalValue({ feature, value, unit, hours_old }) {
    const when = `${span(hours_old)} ${at ? "earlier" : "ago"}`;
    return criticalChip(featureNames[feature] ?? feature, value, unit, when);
  }

  async function refresh(latest) {
    ward = latest;
    const key = { dataset: ward.dataset, model: ward.model };
    const past = parameters.at ?? (ward.tick?.replay ? ward.tick.at : ward.open ? null : (await api("newest", key)).at);
    at = past && new Date(past).toISOString();
    const [rows, scale, models] = await Promise.all([api("query/ward", { ...key, at, limit: MOST }), api("scale", key), api("query/models")]);
    // The query's order is the ward's order of urgency, and the first risk column sorts by it.
    state.rows = rows.map((row, place) => ({ ...row, urgency: -place }));
    threshold = scale.threshold;
    aboutModel.replaceChildren(...modelNotices(ward, models, rows));
    if (document.activeElement !== when) when.value = at?.slice(0, 16) ?? "";
    notice.hidden = !at && ward.tick?.late === false;
    notice.textContent = at ? `This is the ward as it was at ${moment(at)}.` : lateNotice(ward.tick);
    draw();
  }

  async function acknowledge(row) {
    await Promise.all(row.alerts.map((alert) => api("acknowledge", { alert }, "POST")));
    await refresh(ward);
  }

  const columns = () => [
    ["stay", "Stay", (r) => r.stay, (r) => [stayLink(r.stay, at), h("small", person(r))]],
    ["unit", "Unit", (r) => r.unit ?? "", (r) => [r.unit ?? "–", h("small", `Day ${Math.floor(r.hour_of_stay / 24) + 1}`)]],
    ...ward.horizons.map((horizon, k) => [k ? `risk${k}` : "risk", horizonName(horizon), (r) => (k ? r.by_horizon[k] ?? -1 : r.urgency), (r) => {
      if (r.probability == null) return k ? "–" : [chip("none", "Not scored"), h("small", r.reason)];
      if (k) return percent(r.by_horizon[k]);
      const age = ((at ? Date.parse(at) : Date.now()) - Date.parse(r.as_of)) / HOUR;
      return [h(`div.risk.${level(r.probability, threshold)}`, h("b", percent(r.probability)), h("i", h("i", { style: { width: `${100 * r.probability}%` } })),
        r.probability >= threshold && chip("high", "High")),
        age > 2 && h("small.old", `scored ${span(age)} earlier`),
        r.warning && h("small.old", { title: `Made from ${r.warning}` }, "few inputs")];
    }]),
    ["trend", "Last 24 h", null, (r) => trend(r, threshold)],
    ["rise", "12 h change", (r) => rise(r) ?? 0, (r) => {
      const points = Math.round(100 * rise(r));
      return points ? h(points > 0 ? "span.up" : "span.down", `${points > 0 ? "▲" : "▼"} ${Math.abs(points)} pts`) : h("span.muted", rise(r) == null ? "–" : "steady");
    }],
    ["drivers", "Critical, and raised by", null, (r) => [
      r.critical.length > 0 && h("div.critical-values", h("b", "Critical "), r.critical_measurements.map(criticalValue)),
      r.raised_by.map((name) => chip("plain", name)),
    ]],
    ["age", "Newest data in score", (r) => r.data_age ?? Infinity, (r) => h(r.data_age > OLD_DATA ? "span.old" : "span", span(r.data_age))],
    ["alerts", "Alert", (r) => r.alerts.length, (r) => r.alerts.length > 0 && (at ? chip("high", "Alert") : h("button.alert", { onclick: () => acknowledge(r) }, "Acknowledge"))],
  ];

  const FILTERS = {
    "": ["Stays", () => true],
    critical: ["With a critical value", (r) => r.critical.length > 0],
    high: ["At or above the alert threshold", (r) => r.probability >= threshold],
    rising: ["Up 5 points in 12 h", (r) => rise(r) >= 0.05],
    alerts: ["With an open alert", (r) => r.alerts.length > 0],
    none: ["Not scored", (r) => r.probability == null],
  };

  function change(changes) {
    Object.assign(state, { shown: PAGE }, changes);
    draw();
  }

  const draw = () => keepingFocus(paint);

  function paint() {
    const all = columns();
    const value = (all.find(([key]) => key === state.sort) ?? all[2])[2];
    const rows = state.rows
      .filter((r) => FILTERS[state.only][1](r) && [r.stay, r.unit, ...criticalNames(r), ...r.raised_by].join(" ").toLowerCase().includes(state.text))
      .sort((a, b) => (value(a) > value(b) ? 1 : value(a) < value(b) ? -1 : 0) * (state.down ? -1 : 1));
    summary.replaceChildren(...Object.entries(FILTERS).map(([only, [title, test]]) =>
      h(`button.tile.${only}`, { "aria-pressed": String(state.only === only), onclick: () => change({ only }) },
        h("b", String(state.rows.filter(test).length)), only === "high" ? `${title}, ${percent(threshold)}` : title)));
    const head = all.map(([key, title, sortable]) => h("th", { "aria-sort": key === state.sort && (state.down ? "descending" : "ascending") },
      sortable ? h("button", { onclick: () => change({ sort: key, down: key !== state.sort || !state.down }) }, title) : title));
    board.replaceChildren(h("div",
      h("table.board", h("thead", h("tr", head)), h("tbody", rows.slice(0, state.shown).map((r) => h(r.critical.length ? "tr.critical" : "tr", all.map((column) => h("td", column[3](r))))))),
      !rows.length && h("p.muted", "No stays."),
      rows.length > state.shown && h("p", h("button", { onclick: () => change({ shown: state.shown + PAGE }) }, `Show more of ${rows.length}`)),
      state.rows.length === MOST && h("p.muted", `Only the first ${MOST} stays by risk are on this board.`)));
  }

  await refresh(ward);
  const step = (hours) => () => go(new Date((at ? Date.parse(at) : Date.now()) + hours * HOUR).toISOString());
  const element = h("div",
    h("div.heading",
      h("div", h("h1", "Risk of death"), h("p.muted", `Ward ${ward.dataset}, by model ${ward.model}`)),
      h("div.tools",
        h("input", { type: "search", placeholder: "Filter by stay, unit or driver", "aria-label": "Filter", oninput: (event) => change({ text: event.target.value.toLowerCase() }) }),
        h("button", { onclick: step(-6) }, "− 6 h"), h("label", { for: "when" }, "As of"), when,
        h("button", { onclick: step(6), disabled: !at }, "+ 6 h"), h("button", { onclick: () => go(null), disabled: !parameters.at }, "Latest"))),
    notice, aboutModel, summary, h("section.card.flush", board));
  return { element, refresh };
}
