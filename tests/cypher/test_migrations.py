from concurrent.futures import ThreadPoolExecutor

import pytest

import wardgraph
from tests.support import one, rows, snapshot
from wardgraph_cypher import migrations
from wardgraph_cypher.migrations import migrate, shipped
from wardgraph_etl.catalogue import read_catalogue, write_catalogue

HEART_RATE_LINKS = """
    MATCH (:Feature {id: 'heart_rate'})-[link:INDICATES]->(term)
    RETURN link.direction, link.threshold, link.critical, term.id ORDER BY link.direction
"""


@pytest.fixture
def graph(graph):
    """The small HPO and the shipped features."""
    write_catalogue(graph, read_catalogue())
    return graph


def back_to_format_6(graph):
    """Leave the graph as release 0.1.0 wrote it."""
    rows(graph, "MATCH ()-[link:INDICATES]->() REMOVE link.critical")
    rows(graph, "MATCH (m:Migration) WHERE m.version > 6 DELETE m")


def test_the_ledger_lists_every_migration_and_a_second_run_applies_none(empty):
    ledger = rows(empty, "MATCH (m:Migration) RETURN m.version, m.checksum ORDER BY m.version")
    assert ledger == [(number, m.checksum) for number, m in enumerate(shipped(), 1)]
    assert migrate(empty) == []


def test_processes_that_migrate_a_new_graph_at_once_all_finish(empty):
    before = sorted(rows(empty, "SHOW CONSTRAINTS YIELD name"))
    for (name,) in before:
        rows(empty, f"DROP CONSTRAINT {name}")
    rows(empty, "MATCH (n) DELETE n")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: wardgraph.connect().close(), range(3)))
    assert sorted(rows(empty, "SHOW CONSTRAINTS YIELD name")) == before
    assert one(empty, "MATCH (m:Migration) RETURN count(m)") == len(shipped())
    assert one(empty, "MATCH (o:Outcome) RETURN count(o)") == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("CREATE (:Migration {version: 999, checksum: ''})", "newer Wardgraph"),
        ("MATCH (m:Migration {version: 1}) SET m.checksum = 'edited'", "not the one that built this graph"),
    ],
)
def test_a_graph_with_another_history_is_refused(empty, change, message):
    rows(empty, change)
    try:
        with pytest.raises(wardgraph.InputError, match=message):
            wardgraph.connect()
    finally:
        rows(empty, "MATCH (m:Migration) DELETE m")
        migrate(empty)


def test_a_release_that_ends_at_format_6_refuses_the_graph(empty, monkeypatch):
    first_six = shipped()[:6]
    monkeypatch.setattr(migrations, "shipped", lambda: first_six)
    with pytest.raises(wardgraph.InputError, match="newer Wardgraph"):
        migrate(empty)


def test_opening_a_graph_of_format_6_puts_the_critical_limits_on_its_links(graph):
    current = snapshot(graph)
    back_to_format_6(graph)
    assert snapshot(graph) != current
    wardgraph.connect().close()
    assert snapshot(graph) == current


def test_an_extension_from_format_6_outlasts_the_migration_and_a_limit_that_it_reaches_is_off(graph, caplog):
    back_to_format_6(graph)
    extension = '{"reference": [60.0, 300.0], "low": ["HP:0002615", "Hypotension"]}'
    rows(graph, "MATCH (f:Feature {id: 'heart_rate'}) SET f.extension = $extension", extension=extension)
    wardgraph.connect().close()
    critical_low = read_catalogue()["heart_rate"].critical_low
    assert rows(graph, HEART_RATE_LINKS) == [("high", 300, None, "HP:0001649"), ("low", 60, critical_low, "HP:0002615")]
    assert read_catalogue(graph)["heart_rate"].critical_high is None
    assert caplog.text.count("heart_rate: the reference range reaches critical_high") == 1


def test_a_migration_cut_short_before_the_features_are_rewritten_runs_again(graph):
    def interrupt(_):
        raise KeyboardInterrupt

    current = snapshot(graph)
    back_to_format_6(graph)
    with pytest.raises(KeyboardInterrupt):
        migrate(graph, interrupt)
    assert wardgraph.migrate(graph) == [shipped()[-1].name]
    assert snapshot(graph) == current


def test_migrating_a_new_graph_writes_no_features(empty):
    back_to_format_6(empty)
    assert wardgraph.migrate(empty)
    assert one(empty, "RETURN COUNT { (:Feature) }") == 0
