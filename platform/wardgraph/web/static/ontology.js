// The matched part of the HPO.

import { PALETTE, api, card, figure, h, link, table } from "./page.js";

function scatter(terms, colour, number) {
  const scale = (axis, size) => {
    const values = terms.map((term) => term[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value) => 25 + ((size - 50) * (value - low)) / (high - low || 1);
  };
  const [x, y] = [scale("x", 640), scale("y", 600)];
  const mark = (term) => h("g", { onclick: () => (location.hash = link("explorer", { term: term.term })) },
    h("circle", { cx: x(term.x), cy: y(term.y), r: 8, fill: colour(term.group) }, h("title", `${term.name} (${term.features.join(", ") || "the target"})`)),
    h("text.mark", { x: x(term.x), y: y(term.y) + 3.5 }, number(term.group)),
    term.group === "Target" && h("text", { x: x(term.x), y: y(term.y) - 12, "text-anchor": x(term.x) < 80 ? "start" : x(term.x) > 560 ? "end" : "middle" }, term.name));
  return h("svg.scatter", { viewBox: "0 0 640 600", role: "img", "aria-label": "t-SNE of the terms" }, terms.toReversed().map(mark));
}

export default async function () {
  const { groups, terms, tree, target_name: target } = await api("ontology");
  const colour = (group) => (group === "Target" ? "#1c2733" : PALETTE[groups.findIndex((own) => own.group === group) % PALETTE.length]);
  const number = (group) => String(groups.findIndex((own) => own.group === group) + 1 || "★");
  const key = (group) => h("span.numbered", { style: { background: colour(group) } }, number(group));
  const children = Map.groupBy(tree, (node) => node.parent);
  const features = new Map(terms.map((term) => [term.term, term.features]));

  function branch(node) {
    const name = node.group
      ? [key(node.group), h("a", { href: link("explorer", { term: node.term }) }, node.name), h("span.muted", ` ${features.get(node.term).join(", ")}`)]
      : node.name;
    const below = children.get(node.term);
    return below ? h("details", { open: node.depth > 1 || node.name === groups[0].group }, h("summary", name), below.map(branch)) : h("div", name);
  }

  const distances = table(groups, {
    Group: (row) => [key(row.group), row.group],
    "#Features": (row) => row.features,
    "#Distance": (row) => figure(row.distance, 2),
    "": (row) => h("div.risk", h("i", h("i", { style: { width: `${100 * row.distance}%`, background: colour(row.group) } }))),
  });
  const element = h("div",
    h("div.heading", h("div", h("h1", "Ontology"), h("p.muted", `${terms.length} terms of the Human Phenotype Ontology that measurements can show, with the target`))),
    h("div.halves",
      h("div",
        card(`Distance to ${target}`, "Half the distance between unit TransE vectors. KGDAL gives nearer groups more weight.", distances),
        card("Matched terms, by group", null, h("div.tree", children.get(tree[0].term).map(branch)))),
      card("Embedding", "t-SNE of the terms' vectors. Point at one for its name.", scatter(terms, colour, number))));
  return { element };
}
