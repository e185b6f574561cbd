"""Every library query and web page, on 10,000 simulated stays with a million risks.

    python -m benchmarks.queries

A tenth of the stays are open. Their latest risks are real scores. The rest are filler, for each stay's last 34 hours.
"""

import os
import random
import shutil
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import wardgraph
from benchmarks.bench import scratch_graph, timed
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.questions import library

_FILLER = """
MATCH (m:Model {id: 'm'}), (s:Stay {dataset: 'ward'}) WHERE s:Open OR s.ended_at > datetime() - duration({days: $days})
CALL (m, s) {
  WITH s, m, datetime({epochSeconds: coalesce(s.ended_at, datetime()).epochSeconds / 3600 * 3600}) AS last
  UNWIND range(1, 34) AS hour UNWIND m.horizons AS horizon
  CREATE (s)-[:HAS_RISK]->(:Risk {stay: s.id, model: 'm', horizon: horizon, simulated: true, probability: rand() / 5,
                                  trained_on: false, as_of: last - duration({hours: hour})})-[:SCORED_BY]->(m)
} IN TRANSACTIONS OF 100 ROWS
"""
_PAGES = {
    "ward": "table.board tbody tr",
    "patient?stay={}": ".driver",
    "explorer?stay={}": ".legend span",
    "ontology": ".scatter circle",
    "models": "table",
}


def fill_risks(graph: Graph, days: int) -> None:
    """Filler for the last 34 hours of the stays that are open, or ended within some days."""
    graph.run_text(_FILLER, {"days": days}, write=True)


def time_queries(graph: Graph, stays: list[str], seconds: float = 4) -> pd.DataFrame:
    """Milliseconds by query, each run for about `seconds`."""
    chance, figures = random.Random(0), {}
    for name, question in [*library().items(), ("ward at a past time", library()["ward"])]:
        laps = []
        while len(laps) < 60 and (len(laps) < 6 or sum(laps) < seconds):
            given = {"dataset": "ward", "stay": chance.choice(stays), "term": "HP:0003111", "text": "kidney"}
            given = {key: value for key, value in (given | {"cohort": "aki"}).items() if key in question.parameters}
            if name != question.name:
                given["at"] = datetime.now(UTC) - timedelta(hours=chance.choice([10, 100, 1_000]) * chance.random())
            laps.append(timed(partial(wardgraph.query, graph, question.name, **given))[0])
        figures[name] = [laps[0], *np.quantile(laps[len(laps) // 3 :], [0.5, 0.95])]
    return pd.DataFrame(figures, index=["first", "median", "95th percentile"]).T * 1000


def time_pages(graph: Graph, stay: str) -> pd.DataFrame:
    """Seconds by page until it can be used and until it is whole: the medians of three views."""
    laps = []
    with wardgraph.serve(graph, 0) as site, sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() > 0
        ).new_page()
        page.set_default_timeout(300_000)
        page.goto(site.link)
        time.sleep(10)  # the server warms up
        for path, usable in [*_PAGES.items()] * 3:
            page.goto("about:blank")
            start = time.perf_counter()
            page.goto(f"{site.address}/#/{path.format(stay)}")
            page.wait_for_function("selector => document.querySelector(selector)", arg=usable)
            ready = time.perf_counter() - start
            page.wait_for_function("() => !document.body.innerText.includes('Loading')")
            laps.append((path.partition("?")[0], ready, time.perf_counter() - start))
    return pd.DataFrame(laps, columns=["page", "usable", "whole"]).groupby("page", sort=False).median()


def main() -> None:
    with scratch_graph() as graph:
        wardgraph.load_hpo(graph)
        wardgraph.embed_transe(graph)
        wardgraph.load_simulated(graph, "ward", 10_000)
        wardgraph.create_cohort(graph, "aki", "ward", "aki-d")
        wardgraph.embed_skipgram(graph)
        wardgraph.train(graph, "kgdal", "ward", "m", settings={"epochs": 1})
        fill_risks(graph, days=1_000)
        wardgraph.score(graph, "ward")
        counts = wardgraph.cypher(graph, "RETURN COUNT { (:Risk) } AS risks, COUNT { (:Open) } AS open")
        print(counts.to_string(index=False))
        stays = list(wardgraph.query(graph, "highest-risk", limit=500)["stay"])
        print(time_queries(graph, stays).round().to_string())
        print(time_pages(graph, stays[0]).round(2).to_string())


if __name__ == "__main__":
    main()
