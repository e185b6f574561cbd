"""The whole job on a simulated ICU."""

import logging
from dataclasses import dataclass

import pandas as pd

from wardgraph.embeddings.jobs import embed_transe
from wardgraph.evaluation import Evaluation, evaluate
from wardgraph.loads import load_simulated
from wardgraph.queries import query
from wardgraph.registry import model_names, read_model
from wardgraph.scheduling import schedule
from wardgraph.scoring import score_stays
from wardgraph.selection import select
from wardgraph.training import train
from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.ontology import load_hpo

log = logging.getLogger(__name__)

NAME = "demo"


@dataclass(frozen=True)
class Demo:
    simulated: bool
    evaluation: Evaluation
    highest_risk: pd.DataFrame


def demo(graph: Graph, stays: int = 1_500) -> Demo:
    """Make the dataset and the model `demo`. What the graph already has is used, and never replaced."""
    log.info("[1/6] Loading the Human Phenotype Ontology")
    if not graph.read("ontology/loaded"):
        load_hpo(graph)
    log.info("[2/6] Simulating an ICU of %d stays", stays)
    load_simulated(graph, NAME, stays)
    log.info("[3/6] Learning term vectors with TransE")
    if not graph.read("embeddings/current", name="transe"):
        embed_transe(graph)
    log.info("[4/6] Training KGDAL")
    if NAME not in model_names(graph):
        train(graph, "kgdal", NAME, NAME, test=0.2)
    trained = read_model(graph, NAME)
    if trained.dataset != NAME:
        raise InputError(f"The model name {NAME!r} is taken. Run the demo with another WARDGRAPH_HOME.")
    log.info("[5/6] Scoring every hour of the open stays")
    selection = select(graph, NAME)
    score_stays(selection, trained, selection.ids_at(times.now(), only_open=True), None)
    log.info("[6/6] Running one tick of the scheduler")
    schedule(graph, NAME, NAME, ticks=1)
    highest = query(graph, "highest-risk", dataset=NAME, model=NAME, limit=10)
    return Demo(True, evaluate(graph, NAME), highest)
