"""The web app: static pages, and the JSON that they read. Its one write is to acknowledge an alert."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse

import wardgraph
from wardgraph.alerting import DEFAULT_RATE, threshold_for
from wardgraph.embeddings.store import find_embedding
from wardgraph.registry import model_roles, read_profile
from wardgraph.results import to_json_value
from wardgraph.web import explorer
from wardgraph.web.guard import read_token
from wardgraph.web.patients import Patients
from wardgraph.web.running import in_background
from wardgraph.web.watch import watch_app
from wardgraph_cypher.errors import WardgraphError
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.labels import LABELS
from wardgraph_cypher.questions import library
from wardgraph_etl.catalogue import read_catalogue

_STATIC = Path(__file__).parent / "static"


@dataclass(frozen=True)
class Site:
    """`link` signs in. Its token follows a #, so the browser never sends it as part of an address."""

    address: str
    link: str


@contextmanager
def serve(graph: Graph, port: int = 8470) -> Iterator[Site]:
    """Serve on loopback for as long as the block lasts."""
    patients, by_version = Patients(graph), lru_cache(maxsize=1)(lambda version: wardgraph.map_terms(graph))

    def term_map() -> object:
        return by_version(find_embedding(graph, "transe").id)

    with in_background(web_app(graph, patients, term_map), port) as address:
        warming = threading.Thread(target=_warm_up, args=(graph, patients, term_map))
        warming.start()
        try:
            yield Site(address, f"{address}/#token={quote(read_token())}")
        finally:
            warming.join()


def web_app(graph: Graph, patients: Patients, term_map: Callable[[], object]) -> FastAPI:
    files = {f"/{path.relative_to(_STATIC).as_posix()}": path for path in _STATIC.rglob("*") if path.is_file()}
    files["/"] = files["/index.html"]
    app = watch_app(graph, None, public=tuple(files))

    @app.get("/api/about")
    def about() -> Response:
        """The labels with their colours, and the queries with their parameters."""
        queries = [{"name": q.name, "summary": q.summary, "parameters": q.parameters} for q in library().values()]
        return _json({"labels": {name: label._asdict() for name, label in LABELS.items()}, "queries": queries})

    @app.get("/api/wards")
    def wards() -> Response:
        """Each dataset, with its model, open stays and latest tick."""
        return _json(graph.read("datasets/wards"))

    @app.get("/api/scale")
    def scale(dataset: str, model: str) -> Response:
        """The alert threshold."""
        rate = model_roles(graph, dataset).get("alert_rate") or DEFAULT_RATE
        return _json({"threshold": threshold_for(read_profile(graph, model).alert_rates, rate)})

    @app.get("/api/features")
    def features() -> Response:
        """Each feature's name, by its id."""
        return _json({feature.id: feature.name for feature in read_catalogue(graph).values()})

    @app.get("/api/newest")
    def newest(dataset: str, model: str) -> Response:
        """The time of a dataset's newest risk."""
        return _json(graph.read("risks/newest", dataset=dataset, model=model)[0])

    @app.get("/api/query/{name}")
    def query(name: str, request: Request) -> Response:
        """The rows of a library query. Its parameters go in the query string."""
        return _json(wardgraph.query(graph, name, **request.query_params))

    @app.post("/api/acknowledge")
    def acknowledge(alert: str) -> Response:
        """Acknowledge an alert."""
        return _json(wardgraph.acknowledge_alert(graph, alert))

    @app.get("/api/patient")
    def patient(stay: str, model: str | None = None) -> Response:
        """One stay's risks, measurements and phenotypes."""
        return _json(patients.page(stay, model))

    @app.get("/api/explain")
    def explain(stay: str, model: str, at: str | None = None, horizon: str | None = None) -> Response:
        """What raised or lowered a score."""
        return _json(patients.explain(stay, model, at, horizon))

    @app.get("/api/search")
    def search(text: str) -> Response:
        """Stays and HPO terms that have this text."""
        terms = wardgraph.query(graph, "find-term", text=text, limit=8)
        return _json({"stays": graph.read("explorer/search_stays", text=text), "terms": terms})

    @app.get("/api/graph/term")
    def term(term: str) -> Response:
        """One term, as a node."""
        return _json(explorer.find(graph, terms=[term]))

    @app.get("/api/graph/query/{name}")
    def start(name: str, request: Request) -> Response:
        """A library query's nodes and relationships."""
        return _json(explorer.start(graph, name, dict(request.query_params)))

    @app.get("/api/graph/expand")
    def expand(node: str) -> Response:
        """A node's neighbours."""
        return _json(explorer.expand(graph, node))

    @app.get("/api/ontology")
    def ontology() -> Response:
        """The matched terms, their groups and their t-SNE."""
        return _json(term_map())

    @app.get("/api/reports")
    def reports() -> Response:
        """Each model's training report."""
        return _json({row["model"]: json.loads(row["report"]) for row in graph.read("models/reports")})

    @app.get("/api/monitor")
    def monitor(dataset: str, model: str) -> Response:
        """Drift, and predicted against observed deaths."""
        return _json(wardgraph.monitor(graph, dataset, model))

    @app.get("/api/clusters")
    def clusters(dataset: str, model: str) -> Response:
        """Trajectory clusters."""
        return _json(wardgraph.cluster_trajectories(graph, dataset, model))

    @app.get("/{path:path}", include_in_schema=False)
    def static(path: str) -> Response:
        return FileResponse(files[f"/{path}"]) if f"/{path}" in files else JSONResponse({"error": "Not found."}, 404)

    return app


def _json(result: Any) -> Response:
    return JSONResponse(to_json_value(result))


def _warm_up(graph: Graph, patients: Patients, term_map: Callable[[], object]) -> None:
    """The first explanation would wait seconds for PyTorch to be imported, and the ontology page for its t-SNE."""
    with suppress(WardgraphError):
        term_map()
    with suppress(WardgraphError):
        for ward in [ward for ward in graph.read("datasets/wards") if ward["model"]][:1]:
            stay = wardgraph.query(graph, "highest-risk", dataset=ward["dataset"], model=ward["model"])["stay"]
            for first in stay[:1]:
                patients.explain(first, ward["model"], None, None)
