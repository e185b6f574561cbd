"""One function for each source that can be loaded.

`features` names a TOML file that extends the catalogue. A load that would drop much of a table raises an InputError
that names the likely cause, unless `allow_loss` is true.
"""

from datetime import datetime
from pathlib import Path

from wardgraph_cypher import times
from wardgraph_cypher.graph import Graph
from wardgraph_etl.account import Account
from wardgraph_etl.datasets import read_datasets
from wardgraph_etl.loading import load
from wardgraph_etl.ontology import load_hpo as load_hpo
from wardgraph_etl.sources.eicu import eicu
from wardgraph_etl.sources.meds import meds
from wardgraph_etl.sources.mimic import mimic3, mimic4
from wardgraph_etl.sources.physionet2012 import physionet2012
from wardgraph_etl.sources.simulated import simulated, simulated_until


def load_physionet2012(
    graph: Graph, path: Path | str, dataset: str, features: Path | str | None = None, allow_loss: bool = False
) -> Account:
    """One set of the PhysioNet 2012 challenge, as a folder or archive, with its outcome file beside it."""
    return load(graph, physionet2012(Path(path)), dataset, features, allow_loss)


def load_mimic3(
    graph: Graph, path: Path | str, dataset: str, features: Path | str | None = None, allow_loss: bool = False
) -> Account:
    """The folder of MIMIC-III, as distributed."""
    return load(graph, mimic3(Path(path)), dataset, features, allow_loss)


def load_mimic4(
    graph: Graph, path: Path | str, dataset: str, features: Path | str | None = None, allow_loss: bool = False
) -> Account:
    """The folder of MIMIC-IV that holds `hosp` and `icu`."""
    return load(graph, mimic4(Path(path)), dataset, features, allow_loss)


def load_eicu(
    graph: Graph, path: Path | str, dataset: str, features: Path | str | None = None, allow_loss: bool = False
) -> Account:
    """The folder of the eICU Collaborative Research Database, as distributed."""
    return load(graph, eicu(Path(path)), dataset, features, allow_loss)


def load_meds(
    graph: Graph, path: Path | str, dataset: str, features: Path | str | None = None, allow_loss: bool = False
) -> Account:
    """A MEDS folder, which holds `data` and `metadata`."""
    return load(graph, meds(Path(path), dataset), dataset, features, allow_loss)


def load_simulated(
    graph: Graph, dataset: str, stays: int = 1_000, seed: int = 0, until: datetime | str | None = None
) -> Account:
    """A simulated ICU as it stands at `until`: by default this hour, or the time of its first load."""
    if until is not None:
        moment = times.to_millis(until)
    elif (existing := read_datasets(graph).get(dataset)) and existing.simulated:
        moment = simulated_until(existing.population)
    else:
        moment = times.now() // times.HOUR * times.HOUR
    return load(graph, simulated(stays, seed, moment), dataset)
