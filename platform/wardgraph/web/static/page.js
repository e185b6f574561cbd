// What every page uses. Text only ever enters the page as a text node or an attribute's value.

const SVG = new Set(["svg", "path", "circle", "line", "text", "title", "g"]);
export const HOUR = 3600e3;
export const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b", "#8c6d31"];

/** An element from `tag.class.class`, optional attributes, and children. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const encoded = (parameters) => new URLSearchParams(Object.entries(parameters).filter(([, v]) => v != null && v !== ""));
export const link = (page, parameters = {}) => `#/${page}?${encoded(parameters)}`;

export async function api(path, parameters = {}, method = "GET") {
  const headers = { Authorization: `Bearer ${(localStorage.token ?? "").replace(/[^ -~]/g, "?")}` };
  const response = await fetch(`/api/${path}?${encoded(parameters)}`, { method, headers }).catch(() => {
    throw new Error("The server is not answering, so this page may be out of date.");
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw Object.assign(new Error(body.error ?? "The server failed."), { status: response.status });
  return body;
}

/** A box that fills when its content arrives, or says why it did not. */
export function later(promise) {
  const box = h("div", h("p.muted", "Loading…"));
  promise.then(
    (content) => box.replaceChildren(...[content].flat().filter(Boolean)),
    (error) => box.replaceChildren(h("p.muted", error.message)),
  );
  return box;
}

export const card = (title, note, ...content) => h("section.card", h("h2", title), note && h("p.muted", note), content);

/** Each column is a title and a function of a row. A title that starts with # holds numbers. */
export function table(rows, columns) {
  if (!rows.length) return h("p.muted", "None.");
  const kind = (title) => (title.startsWith("#") ? ".number" : "");
  const entries = Object.entries(columns);
  return h("div.wide", h("table",
    h("thead", h("tr", entries.map(([title]) => h(`th${kind(title)}`, title.replace("#", ""))))),
    h("tbody", rows.map((row) => h("tr", entries.map(([title, cell]) => h(`td${kind(title)}`, cell(row))))))));
}

export function percent(p) {
  if (p == null) return "–";
  if (p > 0 && p < 0.001) return "<0.1%";
  return p >= 0.995 && p < 1 ? ">99%" : `${(100 * p).toFixed(p < 0.0995 ? 1 : 0)}%`;
}
export const figure = (value, digits = 3) => (value == null ? "–" : value.toFixed(digits));
export const measure = (value) => String(Number(value.toPrecision(4)));
export const moment = (time) => (time == null ? "–" : new Date(time).toISOString().slice(0, 16).replace("T", " "));
export const shortMoment = (time) => new Date(time ?? NaN).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", timeZone: "UTC" }).replace(",", "").replace("Invalid Date", "–");
export const unitName = (unit = "") => ({ Cel: "°C", "10*9/L": "×10⁹/L", "10*12/L": "×10¹²/L", 1: "", flag: "" })[unit] ?? unit;
export const horizonName = (horizon) => (horizon === "hospital" ? "In hospital" : `${horizon} h`);
export const shortId = (stay) => stay.slice(stay.indexOf("/") + 1);
export const stayLink = (stay, at) => h("a", { href: link("patient", { stay, at }) }, shortId(stay));
export const person = ({ age, sex }) => [age != null && `${Math.floor(age)} y`, sex].filter(Boolean).join(", ");
export const level = (p, threshold) => (p >= threshold ? "high" : p >= threshold / 3 ? "raised" : "low");
export const chip = (kind, text) => h(`span.chip.${kind}`, text);

export function span(hours) {
  if (hours == null) return "–";
  return hours < 1 ? `${Math.round(hours * 60)} min` : hours < 48 ? `${Math.round(hours)} h` : `${Math.round(hours / 24)} d`;
}

/** A critical value, followed by `when` it was measured. A risk that stored only the feature gives only its name. */
export function criticalChip(name, value, unit, when) {
  if (value == null) return chip("critical", name);
  const text = `${name} ${measure(value)} ${unitName(unit ?? "")}`.trim();
  return h("span.critical-value", chip("critical", text), h("span", when));
}

/** An SVG path through [x, y] points, broken where y is missing. */
export function line(points) {
  return points.map(([x, y], i) => (y == null ? "" : `${points[i - 1]?.[1] == null ? "M" : "L"}${x.toFixed(1)} ${y.toFixed(1)}h0`)).join("");
}

/** Redraws, and puts the focus back on the control that has taken the focused one's place. */
export function keepingFocus(redraw) {
  const controls = () => [...document.querySelectorAll("main :is(a, button, input, select, summary)")];
  const [focused, place] = [document.activeElement, controls().indexOf(document.activeElement)];
  redraw();
  if (!focused.isConnected) controls()[place]?.focus({ preventScroll: true });
}
