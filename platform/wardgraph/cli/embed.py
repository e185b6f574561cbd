"""wardgraph embed"""

from pathlib import Path
from typing import Annotated

import typer

import wardgraph
from wardgraph.cli.options import CohortName, Json, SettingList, given, pairs, read_cypher
from wardgraph.cli.output import show

app = typer.Typer(help="Learn vectors from the graph.", no_args_is_help=True)

CypherFile = Annotated[Path | None, typer.Option(help="A file of read-only Cypher that returns head, relation, tail.")]
Name = Annotated[str | None, typer.Option(help="Store the result under this name.")]
Engine = Annotated[str | None, typer.Option(help="numba, the default on a CPU, or pyg.")]
Device = Annotated[str | None, typer.Option(help="A PyTorch device, such as cuda. It trains through PyG.")]
Seed = Annotated[int | None, typer.Option(help="With --threads 1, a seed gives identical vectors.")]
Threads = Annotated[int | None, typer.Option(help="By default, one a core.")]


@app.command()
def transe(
    triples: Annotated[str | None, typer.Option(help="ontology, the default, or paper.")] = None,
    target: Annotated[str | None, typer.Option(help="The term that group distances are measured to.")] = None,
    level: Annotated[int | None, typer.Option(help="How deep in the ontology the groups are.")] = None,
    cypher: CypherFile = None,
    name: Name = None,
    engine: Engine = None,
    device: Device = None,
    seed: Seed = None,
    threads: Threads = None,
    settings: SettingList = None,
    json: Json = False,
) -> None:
    """Learn a vector for each HPO term, or for the nodes of your own query."""
    options = given(triples=triples, target=target, level=level, engine=engine, device=device, seed=seed)
    options |= given(threads=threads, name=name, cypher=read_cypher(cypher))
    with wardgraph.connect() as graph:
        show(wardgraph.embed_transe(graph, **pairs(settings) | options), json)


@app.command()
def skipgram(
    dataset: Annotated[str | None, typer.Option(help="By default, every dataset.")] = None,
    cohort: CohortName = None,
    cypher: CypherFile = None,
    name: Name = None,
    engine: Engine = None,
    device: Device = None,
    seed: Seed = None,
    threads: Threads = None,
    settings: SettingList = None,
    json: Json = False,
) -> None:
    """Learn vectors for stays, phenotypes and comorbidities, or for the nodes of your own query."""
    options = given(dataset=dataset, cohort=cohort, engine=engine, device=device, seed=seed)
    options |= given(threads=threads, name=name, cypher=read_cypher(cypher))
    with wardgraph.connect() as graph:
        show(wardgraph.embed_skipgram(graph, **pairs(settings) | options), json)
