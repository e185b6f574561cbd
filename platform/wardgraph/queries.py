"""Questions to the graph, answered as frames."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from neo4j import graph as entities
from neo4j import time as temporal

from wardgraph_cypher.errors import InputError, unknown
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.questions import Question, library


def list_queries() -> pd.DataFrame:
    return pd.DataFrame(
        [(question.name, question.summary, list(question.parameters)) for question in library().values()],
        columns=["name", "question", "parameters"],
    )


def find_query(name: str) -> Question:
    if name not in library():
        raise unknown("query", name, library())
    return library()[name]


def query(graph: Graph, name: str, /, **parameters: object) -> pd.DataFrame:
    """Run a query of the library."""
    question = find_query(name)
    values = question.bind(parameters)
    rows = cypher(graph, question.cypher, values)
    if rows.empty:
        # A mistyped name, or a step not yet run, must not pass for "nobody is at risk".
        for parameter in question.parameters.values():
            value = values[parameter.name]
            if value is not None and not graph.read("questions/exists", kind=parameter.type, id=value)[0]["found"]:
                raise InputError(f"There is no {parameter.type} {value!r} ({parameter.description}).")
        for job in ("transe", "skipgram"):
            if f"name: '{job}'" in question.cypher and not graph.read("embeddings/current", name=job):
                raise InputError(f"The graph has no {job} embedding yet. Run `wardgraph embed {job}` first.")
        dataset = values.get("dataset") or str(values.get("stay", "")).partition("/")[0] or None
        if "model" in values:
            _require_risks(graph, dataset, values["model"])
    return rows


def _require_risks(graph: Graph, dataset: object, model: object) -> None:
    [risks] = graph.read("risks/any", dataset=dataset)
    where = f" for {dataset!r}" if dataset else ""
    if not risks["found"]:
        raise InputError(f"There are no risks{where} yet. Run `wardgraph score` first.")
    if model is None and not risks["has_model"]:
        raise InputError(f"No model is promoted{where}. Run `wardgraph model promote`, or give --param model=NAME.")


def cypher(graph: Graph, text: str, parameters: dict[str, Any] | None = None, write: bool = False) -> pd.DataFrame:
    """Run any statement unchanged. The server refuses one that writes, unless `write` is set."""
    if not text.strip():
        raise InputError("The Cypher is empty.")
    columns, records = graph.run_text(text, parameters, write=write)
    rows = pd.DataFrame([[plain_value(value) for value in record] for record in records], columns=columns, dtype=object)
    # Whole numbers beside nulls stay whole numbers.
    return rows.apply(lambda column: column.astype("Int64") if _is_whole(column) else column.infer_objects())


def describe_critical(measurement: Mapping[str, Any]) -> str:
    """Put an entry of the column `critical_measurements` into words, as in "lactate 15 mmol/L (10 min old)"."""
    if measurement["value"] is None:
        return measurement["feature"]
    unit = "" if measurement["unit"] in (None, "1") else f" {measurement['unit']}"
    return f"{measurement['feature']} {measurement['value']:g}{unit} ({_span(measurement['hours_old'])} old)"


def _span(hours: float) -> str:
    if hours < 1:
        return f"{hours * 60:.0f} min"
    if hours < 48:
        return f"{hours:.0f} h"
    return f"{hours / 24:.0f} d"


def _is_whole(column: pd.Series[Any]) -> bool:
    return column.hasnans and pd.api.types.infer_dtype(column) == "integer"


def plain_value(value: Any) -> Any:
    """The driver's types as Python's own. A node or relationship becomes its properties."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, temporal.DateTime | temporal.Date | temporal.Time):
        return value.to_native()
    if isinstance(value, temporal.Duration):
        return value.iso_format()
    if isinstance(value, entities.Path):
        return [plain_value(node) for node in value.nodes]
    if isinstance(value, dict | entities.Entity):
        return {key: plain_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    return f"<{len(value)} bytes>" if isinstance(value, bytes) else value
