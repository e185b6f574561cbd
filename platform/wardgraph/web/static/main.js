// Signing in, choosing the page, and watching for ticks.

import { api, h, link } from "./page.js";

const PAGES = { ward: "Ward", explorer: "Graph", ontology: "Ontology", models: "Models and runs", api: "API" };
const POLL = 4000;
const [main, nav, chooser, trouble, leave] = ["main", "nav", "#dataset", "#trouble", "#leave"].map((s) => document.querySelector(s));
let current = {};

function signIn() {
  const field = h("input", { type: "password", "aria-label": "Token", onkeydown: (event) => event.key === "Enter" && enter() });
  const enter = () => {
    localStorage.token = field.value.trim();
    route();
  };
  nav.replaceChildren();
  chooser.hidden = leave.hidden = true;
  main.replaceChildren(h("section.card.narrow", h("h1", "Sign in"),
    h("p", localStorage.token ? "That token is not right." : "Open the link that wardgraph serve printed, or enter its token."),
    h("div.tools", field, h("button", { onclick: enter }, "Sign in"))));
}

async function route() {
  if (location.hash.startsWith("#token=")) {
    localStorage.token = decodeURIComponent(location.hash.slice(7));
    history.replaceState(null, "", "#/ward");
  }
  const [path, search] = location.hash.slice(2).split("?");
  const name = path === "patient" || Object.hasOwn(PAGES, path) ? path : "ward";
  const parameters = Object.fromEntries(new URLSearchParams(search));
  current.page?.close?.();
  const mine = (current = {});
  try {
    const [wards, module] = await Promise.all([api("wards"), import(`./${name}.js`)]);
    const wanted = parameters.stay?.split("/")[0] ?? parameters.dataset;
    const ward = wards.find((own) => own.dataset === (wanted ?? sessionStorage.dataset)) ?? (wanted ? null : wards[0]);
    if (!ward) throw new Error(wanted ? `There is no dataset ${wanted}.` : "The graph has no patients yet. Run wardgraph demo.");
    const page = await module.default(ward, parameters);
    if (mine !== current) return page.close?.();
    Object.assign(mine, { page, ward });
    sessionStorage.dataset = ward.dataset;
    chooser.replaceChildren(...wards.map((own) => h("option", { selected: own === ward }, own.dataset)));
    chooser.onchange = () => (location.hash = link(name === "patient" ? "ward" : name, { dataset: chooser.value }));
    chooser.hidden = leave.hidden = false;
    document.querySelector("#simulated").hidden = !ward.simulated;
    main.replaceChildren(page.element);
    page.shown?.();
  } catch (error) {
    if (error.status === 401) return signIn();
    main.replaceChildren(h("p.notice", error.message));
  }
  nav.replaceChildren(...Object.entries(PAGES).map(([page, title]) => h("a", { href: link(page), "aria-current": page === name && "page" }, title)));
}

async function poll() {
  const mine = current;
  try {
    if (mine.page?.refresh) {
      const ward = (await api("wards")).find((own) => own.dataset === mine.ward.dataset);
      // Ages keep growing when no tick lands, so the page is also drawn again every minute.
      const state = JSON.stringify([ward, Math.floor(Date.now() / 60e3)]);
      if (ward && mine === current && state !== mine.state) await mine.page.refresh(ward);
      mine.state = state;
    }
    trouble.hidden = true;
  } catch (error) {
    Object.assign(trouble, { textContent: error.message, hidden: false });
  }
  setTimeout(poll, POLL);
}

leave.onclick = () => {
  localStorage.clear();
  route();
};
addEventListener("hashchange", route);
route().then(() => setTimeout(poll, POLL));
