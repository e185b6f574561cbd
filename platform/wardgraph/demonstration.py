"""The whole job on a simulated ICU."""

import logging
from dataclasses import dataclass

import pandas as pd

from wardgraph.embeddings.jobs import embed_skipgram, embed_transe
from wardgraph.evaluation import Evaluation, evaluate
from wardgraph.loads import load_simulated
from wardgraph.queries import query
from wardgraph.registry import model_names, model_roles, read_model
from wardgraph.selection import select
from wardgraph.training import train
from wardgraph.ward.promotion import promote_model
from wardgraph.ward.scheduling import schedule
from wardgraph.ward.scoring import Scorer
from wardgraph.ward.watching import status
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
    log.info("[3/6] Learning vectors with TransE and skip-gram")
    if not graph.read("embeddings/current", name="transe"):
        embed_transe(graph)
    if not graph.read("embeddings/current", name="skipgram"):
        embed_skipgram(graph, NAME)
    log.info("[4/6] Training KGDAL")
    if NAME not in model_names(graph):
        train(graph, "kgdal", NAME, NAME, test=0.2, settings={"members": 2, "epochs": 12})
    trained = read_model(graph, NAME)
    if trained.dataset != NAME:
        raise InputError(f"The model name {NAME!r} is taken. Run the demo with another WARDGRAPH_HOME.")
    if not model_roles(graph, NAME).get("model"):
        promote_model(graph, NAME)
    log.info("[5/6] Running one tick of the scheduler")
    if not status(graph, NAME).up_to_date:
        schedule(graph, NAME, NAME, ticks=1)
    log.info("[6/6] Scoring every hour of the stays of the last month")
    selection = select(graph, NAME)
    ward = selection.ids_at(times.now(), "open") + selection.ids_at(times.now() - 30 * times.DAY, "ended_after")
    Scorer(graph, NAME, NAME, None, None).tick(f"backfill/{NAME}/{times.now()}", None, ward)
    highest = query(graph, "highest-risk", dataset=NAME, model=NAME, limit=10)
    return Demo(True, evaluate(graph, NAME), highest)
