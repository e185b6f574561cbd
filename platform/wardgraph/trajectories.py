"""A trajectory is a stay's risks in time order. Alike ones are found by dynamic time warping."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from dtaidistance import dtw
from scipy.cluster.hierarchy import fcluster, linkage

from wardgraph.arrays import Floats
from wardgraph.registry import model_name
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Graph
from wardgraph_etl.datasets import find_dataset

_MOST_STAYS = 300
_MOST_POINTS = 60


@dataclass(frozen=True)
class Clusters:
    """`stays` has stay, outcome, cluster (from 1, largest first) and risks, thinned to at most 60.

    An outcome is "death", "discharge", "open", or "unknown" for a stay that ended with none on record.
    """

    dataset: str
    model: str
    simulated: bool
    stays: pd.DataFrame


def cluster_trajectories(graph: Graph, dataset: str, model: str | None = None, clusters: int = 4) -> Clusters:
    """Average linkage, at the model's first horizon, of the 300 latest stays that have three risks or more."""
    simulated, model = find_dataset(graph, dataset).simulated, model_name(graph, model, dataset)
    stays = pd.DataFrame(graph.read("risks/trajectories", dataset=dataset, model=model, limit=_MOST_STAYS))
    if len(stays) < 2 or clusters < 1:
        raise InputError("Clusters need two stays with three risks each. Run `wardgraph score --backfill` first.")
    series = [np.array(r)[np.linspace(0, len(r) - 1, min(len(r), _MOST_POINTS)).astype(int)] for r in stays["risks"]]
    found = pd.Series(fcluster(linkage(warped_distances(series), "average"), clusters, "maxclust"))
    numbers = {cluster: number for number, cluster in enumerate(found.value_counts().index, start=1)}
    return Clusters(
        dataset, model, simulated, stays.assign(cluster=found.map(numbers), risks=[s.tolist() for s in series])
    )


def warped_distances(series: list[Floats]) -> Floats:
    """For each pair i < j. The distance is a root of summed squares, so the root of the length normalises it."""
    lengths = np.array([len(own) for own in series])
    first, second = np.triu_indices(len(series), 1)
    distances = dtw.distance_matrix(series, compact=True, use_c=True, parallel=False)
    return np.array(distances) / np.sqrt(lengths[first] + lengths[second])
