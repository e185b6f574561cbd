"""A graph that an earlier release stored still opens, keeps all that it held, and gives the same risks.

To hold a new release, put its `graph.dump` and `expected.json` in `releases/VERSION`, beside the folder of real
data, and add the version to `RELEASES`.
"""

import json
import os
from dataclasses import dataclass

import pytest

import wardgraph
from tests.contents import contents
from tests.support import one, rows
from wardgraph.critical import critical_measurements, read_limits
from wardgraph.registry import read_model
from wardgraph.selection import select
from wardgraph_cypher import times
from wardgraph_cypher.graph import Graph
from wardgraph_cypher.migrations import shipped

RELEASES = ["0.1.0"]
TOLERANCE = 0.0001


@dataclass(frozen=True)
class Release:
    """A restored backup. `expected` is its `expected.json`, and `counts` were taken before any test changed it."""

    graph: Graph
    expected: dict
    counts: dict[str, int]


@pytest.fixture(scope="module", params=RELEASES)
def release(request, real_data, tmp_path_factory):
    folder = real_data.resolve().parent / "releases" / request.param
    if not folder.is_dir() and not os.environ.get("CI"):
        pytest.skip(f"There is no folder {folder}")
    expected = json.loads((folder / "expected.json").read_text())

    server = wardgraph.PrivateServer(tmp_path_factory.mktemp("release"))
    request.addfinalizer(server.stop)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NEO4J_URI", raising=False)
        patch.setenv("WARDGRAPH_HOME", str(server.home))
        wardgraph.restore(folder / "graph.dump")

    # This connection does not migrate, so the tests see what the restore alone did.
    with server.connect() as graph:
        counts = {cypher: one(graph, cypher) for cypher in expected["counts"]}
        yield Release(graph, expected, counts)


def critical_stays(graph, model, at):
    """The stays of the ward that have a critical latest value at that time."""
    stays = select(graph, "ward").read()
    windows = read_model(graph, model).task.windows_at(stays, times.to_millis(at))
    critical = critical_measurements(windows, read_limits(graph))
    return {stay for stay, features in zip(windows.stay_ids, critical, strict=True) if features}


def fresh_risks(graph, model, at):
    """Score the ward, and return by stay the 24 h risks that this very run wrote."""
    # A stored risk is never rewritten. One from the backup, or from scoring as the shadow model, would stand in.
    rows(graph, "MATCH (n:Risk|Alert) DETACH DELETE n")
    run = wardgraph.score(graph, "ward", model, at).run
    written = "MATCH (r:Risk {run: $run, model: $model, horizon: 24}) RETURN r.stay, r.probability"
    return dict(rows(graph, written, run=run, model=model))


def test_nothing_that_the_release_stored_is_lost(release):
    for cypher, least in release.expected["counts"].items():
        assert release.counts[cypher] >= least, cypher


def test_restoring_brings_the_graph_to_the_current_format(release):
    assert one(release.graph, "MATCH (m:Migration) RETURN max(m.version)") == shipped()[-1].version


def test_restoring_puts_every_critical_limit_on_its_link(release):
    on_links = rows(
        release.graph,
        "MATCH (f:Feature)-[link:INDICATES]->() WHERE link.critical IS NOT NULL "
        "RETURN f.id, link.direction, link.critical",
    )
    limits = [(limit.feature, limit.direction, limit.critical) for limit in read_limits(release.graph)]
    assert limits
    assert sorted(on_links) == sorted(limits)


def test_loading_the_releases_files_again_repairs_its_dataset(release, real_data):
    graph = release.graph
    account = wardgraph.load_mimic4(graph, real_data / "mimic4-demo", "mimic")
    assert account.removed_values > 0 and account.corrected_values == 0
    wardgraph.load_mimic4(graph, real_data / "mimic4-demo", "clean")
    assert contents(graph, "mimic") == contents(graph, "clean")


def test_every_stored_model_gives_the_risks_that_it_gave_in_the_release(release):
    graph = release.graph
    at = release.expected["at"]
    assert set(release.expected["risks"]) == {name for (name,) in rows(graph, "MATCH (m:Model) RETURN m.id")}

    for model, expected in release.expected["risks"].items():
        found = fresh_risks(graph, model, at)
        assert found.keys() == expected.keys(), model
        assert None not in found.values(), model

        compared = expected.keys() - critical_stays(graph, model, at)
        assert len(compared) >= 0.75 * len(expected), model
        for stay in compared:
            assert found[stay] == pytest.approx(expected[stay], abs=TOLERANCE), (model, stay)
