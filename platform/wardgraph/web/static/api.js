// The JSON API, drawn from its OpenAPI document.

import { api, card, h, table } from "./page.js";

export default async function () {
  const { paths } = await api("openapi.json");
  const rows = Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, own]) => ({ path, method, ...own })));
  const element = h("div", h("div.heading", h("h1", "JSON API")),
    card("Endpoints", "Send the header Authorization: Bearer TOKEN. The OpenAPI document is /api/openapi.json. Parameters in bold are required.", table(rows, {
      Method: (r) => r.method.toUpperCase(),
      Path: (r) => h("code", r.path),
      Parameters: (r) => (r.parameters ?? []).map(({ name, required }) => [h(required ? "b" : "span", name), " "]),
      Answer: (r) => r.description,
    })));
  return { element };
}
