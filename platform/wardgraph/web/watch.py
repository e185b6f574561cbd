"""A health check and Prometheus metrics. Both are read from the graph, so any process gives the same answer."""

import pandas as pd
from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from wardgraph.results import to_json_value
from wardgraph.ward.watching import status
from wardgraph.web.guard import guarded_app
from wardgraph_cypher.graph import Graph

# By metric: the column of the status, and what it means.
_METRICS = {
    "up_to_date": ("up_to_date", "1 if the latest tick that is due has been scored"),
    "scheduler_running": ("scheduler_running", "1 if a scheduler holds the lease"),
    "last_tick_timestamp_seconds": ("scored_at", "The time of the latest scored tick"),
    "last_tick_duration_seconds": ("seconds", "How long it took"),
    "stays": ("stays", "Its stays"),
    "unscored_stays": ("unscored", "Those that could not be scored"),
    "critical_stays": ("critical", "Those with a critical value"),
    "few_input_stays": ("few_inputs", "Those scored with much of the model's input absent"),
    "raises_alerts": ("raises_alerts", "1 if a model is promoted, without which no alert is raised"),
    "inbox_waiting_files": ("files_waiting", "Files that it left waiting"),
    "inbox_rejected_files": ("files_rejected", "Files that it set aside"),
    "owed_ticks": ("ticks_owed", "Ticks that are due, running or failed"),
    "missed_ticks": ("ticks_missed", "Ticks that were given up"),
    "open_alerts": ("open_alerts", "Unacknowledged alerts of open stays"),
}


def watch_app(graph: Graph, dataset: str | None, public: tuple[str, ...] = ()) -> FastAPI:
    app = guarded_app(public)

    @app.get("/health")
    def health() -> Response:
        """The status of scoring: 200 if it is up to date, else 503."""
        found = status(graph, dataset)
        return JSONResponse(to_json_value(found), 200 if found.up_to_date else 503)

    @app.get("/metrics")
    def metrics() -> Response:
        """The same for Prometheus."""
        registry, wards = CollectorRegistry(), status(graph, dataset).wards.to_dict("records")
        for name, (column, meaning) in _METRICS.items():
            gauge = Gauge(f"wardgraph_{name}", meaning, ["dataset", "cohort"], registry=registry)
            for ward in wards:
                if not pd.isna(value := ward[column]):
                    labelled = gauge.labels(ward["dataset"], "" if pd.isna(ward["cohort"]) else ward["cohort"])
                    labelled.set(value.timestamp() if column == "scored_at" else value)
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return app
