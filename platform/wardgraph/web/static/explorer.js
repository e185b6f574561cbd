// The graph explorer.

import { api, card, h, link, shortId } from "./page.js";

const MOST_NODES = 300;
const SHAPES = { Stay: ["ellipse", "●"], Patient: ["ellipse", "●"], Term: ["hexagon", "⬢"], Feature: ["rectangle", "■"], Risk: ["diamond", "◆"], Alert: ["triangle", "▲"], Model: ["star", "★"] };
const shapeOf = (label, part = 0) => (SHAPES[label] ?? ["pentagon", "⬟"])[part];
let library;

function loadCytoscape() {
  library ??= new Promise((onload, onerror) => document.head.append(h("script", { src: "/vendor/cytoscape/cytoscape.min.js", onload, onerror })));
  return library;
}

const STYLE = [
  { selector: "node", style: { label: "data(caption)", shape: "data(shape)", "background-color": "data(colour)", width: "data(size)", height: "data(size)", "font-size": 11, color: "#1c2733", "text-valign": "bottom", "text-margin-y": 3, "text-wrap": "wrap", "text-max-width": 100, "text-outline-color": "#fff", "text-outline-width": 2 } },
  { selector: "edge", style: { width: 1.2, "line-color": "#c3ccd5", "target-arrow-color": "#c3ccd5", "target-arrow-shape": "triangle", "arrow-scale": 0.8, "curve-style": "bezier" } },
  { selector: "node:selected", style: { "border-width": 3, "border-color": "#1c2733" } },
  { selector: "edge:selected, edge.near", style: { label: "data(type)", "font-size": 8, color: "#62707d", "text-rotation": "autorotate", "text-outline-color": "#fff", "text-outline-width": 2, "line-color": "#8795a2" } },
];

export default async function (ward, parameters) {
  const [about] = await Promise.all([api("about"), loadCytoscape()]);
  const [canvas, legend, message, found, fields] = [h("div.canvas"), h("div.legend"), h("p.muted", { role: "status" }), h("div.found"), h("div.fields")];
  const details = h("div", h("p.muted", "Click a node to read it and to bring in its neighbours."));
  const nodes = h("select.full", { "aria-label": "Node" });
  const open = () => nodes.value && read(graph.getElementById(nodes.value));
  let graph;

  async function add(path, options, around) {
    try {
      const piece = await api(`graph/${path}`, options);
      if (!around) graph.elements().remove();
      const fresh = Object.entries(piece.nodes).filter(([id]) => !graph.hasElementWithId(id));
      const taken = fresh.slice(0, MOST_NODES - graph.nodes().length);
      graph.add(taken.map(([id, node], i) => {
        const { colour = "#999", diameter = 40 } = about.labels[node.label] ?? {};
        const [centre, angle] = [around?.position() ?? { x: 0, y: 0 }, (2 * Math.PI * i) / taken.length];
        return { data: { id, ...node, colour, shape: shapeOf(node.label), size: diameter / 2 }, position: { x: centre.x + 120 * Math.cos(angle), y: centre.y + 120 * Math.sin(angle) } };
      }));
      const joined = (edge) => graph.getElementById(edge.source).edgesTo(graph.getElementById(edge.target)).some((own) => own.data("type") === edge.type);
      for (const [id, edge] of Object.entries(piece.edges)) {
        if (graph.hasElementWithId(edge.source) && graph.hasElementWithId(edge.target) && !joined(edge)) graph.add({ data: { id, ...edge } });
      }
      if (taken.length) graph.layout({ name: graph.edges().length ? "cose" : "grid", animate: false, idealEdgeLength: 70, nodeRepulsion: 30000, nodeDimensionsIncludeLabels: true, numIter: 500, padding: 30 }).run();
      const notes = [`${graph.nodes().length} nodes.`, piece.cut_short && "There are more than are shown.", taken.length < fresh.length && `The limit is ${MOST_NODES}: start again from a search.`];
      message.textContent = notes.filter(Boolean).join(" ");
      const listed = graph.nodes().map((node) => h("option", { value: node.id(), selected: node.id() === around?.id() }, `${node.data("label")}: ${node.data("caption")}`));
      nodes.replaceChildren(...listed.sort((a, b) => a.text.localeCompare(b.text)));
      const labels = new Set(graph.nodes().map((node) => node.data("label")));
      legend.replaceChildren(...[...labels].map((label) => h("span", { title: about.labels[label]?.meaning }, h("span.glyph", { style: { color: about.labels[label]?.colour } }, shapeOf(label, 1)), label)));
    } catch (error) {
      message.textContent = error.message;
    }
  }

  function read(element) {
    const { label, type, properties } = element.data();
    graph.edges().removeClass("near");
    element.connectedEdges().addClass("near");
    details.replaceChildren(h("h3", label ?? type, label === "Stay" && [" · ", h("a", { href: link("patient", { stay: properties.id }) }, "patient page")]),
      h("dl", Object.entries(properties).map(([name, value]) => [h("dt", name), h("dd", [value].flat().join(", "))])));
    if (element.isNode()) add("expand", { node: element.id() }, element);
  }

  async function search({ target }) {
    const text = target.value.trim();
    const { stays, terms } = text.length > 1 ? await api("search", { text }) : { stays: [], terms: [] };
    if (text !== target.value.trim()) return;
    found.replaceChildren(...stays.map(({ stay }) => h("a", { href: link("explorer", { stay }) }, `Stay ${shortId(stay)}`)),
      ...terms.map(({ term, name }) => h("a", { href: link("explorer", { term }) }, name)));
  }

  const queries = h("select", { "aria-label": "Query", onchange: showFields }, about.queries.map(({ name }) => h("option", { selected: name === "highest-risk" }, name)));
  function showFields() {
    const { summary, parameters: own } = about.queries[queries.selectedIndex];
    const known = { dataset: ward.dataset, stay: parameters.stay, term: parameters.term };
    fields.replaceChildren(h("p.muted", summary), ...Object.values(own).map(({ name, description, default: usual }) =>
      h("label", name, h("input", { name, title: description, placeholder: usual, value: known[name] }))));
  }
  const run = () => add(`query/${queries.value}`, Object.fromEntries([...fields.querySelectorAll("input")].map((input) => [input.name, input.value])));
  showFields();

  async function shown() {
    graph = canvas.graph = cytoscape({ container: canvas, style: STYLE, maxZoom: 1.6, minZoom: 0.2 });
    graph.on("tap", "node, edge", (event) => read(event.target));
    if (parameters.term) {
      await add("term", { term: parameters.term });
      return graph.nodes().forEach(read);
    }
    const stay = parameters.stay ?? (await api("query/highest-risk", { dataset: ward.dataset, limit: 1 }).catch(() => []))[0]?.stay;
    if (stay) add("query/stay-graph", { stay });
  }

  const element = h("div.split",
    h("section.card", h("div.heading", legend, message), canvas),
    h("div",
      card("Search", null, h("input.full", { type: "search", placeholder: "A stay's id, or an HPO term", "aria-label": "Search", oninput: search }), found),
      card("Start from a query", null, h("div.tools", queries, h("button", { onclick: run }, "Draw")), fields),
      card("Properties", null, h("div.tools.single", nodes, h("button", { onclick: open }, "Expand")), details)));
  return { element, shown, close: () => graph?.destroy() };
}
