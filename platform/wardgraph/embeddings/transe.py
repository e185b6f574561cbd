"""TransE (Bordes et al. 2013) on the ontology, trained by PyTorch Geometric."""

import logging
from dataclasses import dataclass

import torch
from pydantic import Field
from torch_geometric.nn import TransE

from wardgraph.embeddings.store import write_embedding
from wardgraph.embeddings.triples import Triples, common_ancestor_triples
from wardgraph.hierarchy import read_hierarchy
from wardgraph_cypher.graph import Graph
from wardgraph_etl.ontology import current_term
from wardgraph_etl.settings_file import Settings

log = logging.getLogger(__name__)


class TransESettings(Settings):
    target: str = "HP:0001919"
    dimension: int = Field(64, ge=2, le=2048)
    epochs: int = Field(3, ge=1)
    margin: float = Field(1.0, gt=0)
    seed: int = Field(0, ge=0)


@dataclass(frozen=True)
class EmbeddingReport:
    id: str
    terms: int
    triples: int
    loss: float


def embed_transe(graph: Graph, /, **options: object) -> EmbeddingReport:
    """Learn a vector for every phenotype term and store them as a new version. See `TransESettings`."""
    settings = TransESettings.checked(options, "embed transe")
    hierarchy = read_hierarchy(graph)
    settings = settings.model_copy(update={"target": current_term(graph, settings.target)})
    triples = common_ancestor_triples(hierarchy, settings.target, settings.seed)
    log.info("Training TransE on %d triples of %d terms", len(triples.rows), len(triples.entities))
    model, loss = _train(triples, settings)
    # TransE normalises inside `forward` only, so normalise here too: what is stored is what was scored.
    vectors = torch.nn.functional.normalize(model.node_emb.weight.detach(), p=model.p_norm, dim=-1)
    version = write_embedding(graph, "transe", settings.model_dump_json(), triples.entities, vectors.numpy())
    return EmbeddingReport(version, len(triples.entities), len(triples.rows), loss)


def _train(triples: Triples, settings: TransESettings) -> tuple[TransE, float]:
    torch.manual_seed(settings.seed)
    model = TransE(len(triples.entities), len(triples.relations), settings.dimension, margin=settings.margin)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.03, fused=True)
    rows = torch.from_numpy(triples.rows)
    for epoch in range(settings.epochs):
        total = 0.0
        for batch in rows[torch.randperm(len(rows))].split(8192):
            optimiser.zero_grad()
            loss = model.loss(*batch.T.contiguous())
            loss.backward()
            optimiser.step()
            total += loss.item() * len(batch)
        log.info("Epoch %d of %d: loss %.4f", epoch + 1, settings.epochs, total / len(rows))
    return model, total / len(rows)
