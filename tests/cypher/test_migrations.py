from concurrent.futures import ThreadPoolExecutor

import pytest

import wardgraph
from tests.support import one, rows
from wardgraph_cypher.migrations import migrate, shipped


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
