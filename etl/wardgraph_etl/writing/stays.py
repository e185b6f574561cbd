"""Patients, stays, outcomes, units and diagnoses."""

from functools import partial
from itertools import islice

from wardgraph_cypher.graph import Graph, Row, Transaction
from wardgraph_cypher.keys import key_prefix
from wardgraph_etl.comorbidities import charlson, comorbidities_of, read_comorbidities
from wardgraph_etl.datasets import hold_dataset
from wardgraph_etl.phenotypes import ADULT_AGE
from wardgraph_etl.staging import Staging
from wardgraph_etl.writing.receipts import Receipt, Receipts, keep_untraced, store_receipts
from wardgraph_etl.writing.series import derive_episodes

_BATCH = 1_000


def write_stays(
    graph: Graph, staging: Staging, dataset: str, simulated: bool, repeat: bool, receipts: Receipts | None = None
) -> None:
    """Write the kept stays, each in one transaction with its receipts."""

    def write(rows: list[Row], given: dict[str, list[Receipt]], transaction: Transaction) -> None:
        hold_dataset(transaction, dataset)
        if receipts:
            keep_untraced(transaction, list(given), receipts.delivery.loaded_at)
        facts = {"dataset": dataset, "prefix": key_prefix(dataset), "simulated": simulated, "repeat": repeat}
        with_an_age = [key_prefix(dataset) + row["stay"] for row in rows if "age" in row["statics"]]
        were_children = _children(with_an_age, transaction)
        transaction.run("stays/write", rows=rows, **facts)
        if receipts:
            store_receipts(transaction, given, receipts.again)

        # Only adults have phenotypes, and an age can arrive or be corrected after the values.
        children = _children(with_an_age, transaction)
        if children:
            transaction.run("phenotypes/clear_stays", ids=sorted(children))
        if now_adults := sorted(were_children - children):
            transaction.run("phenotypes/clear_stays", ids=now_adults)
            derive_episodes(now_adults, list(staging.catalogue.values()), transaction)

    batches = staging.db.sql("""
        SELECT stay, patient, admitted_at, closes, outcome, ended_at, visits, icu_recorded,
            {age: age, sex: sex, race: race, height: height, weight: weight} AS statics
        FROM kept_stays LEFT JOIN (
            SELECT stay,
                list({unit: unit, id: coalesce(visit, 0), entered_at: entered_at, left_at: left_at, bed: bed}) AS visits
            FROM units WHERE reason IS NULL GROUP BY stay
        ) USING (stay) ORDER BY number
    """).to_arrow_reader(_BATCH)
    for batch in batches:
        rows = batch.to_pylist()
        for row in rows:
            row["statics"] = {name: value for name, value in row["statics"].items() if value is not None}
        given = dict(islice(receipts.by_stay, len(rows))) if receipts else {}
        graph.transact(partial(write, rows, given))


def _children(stays: list[str], transaction: Transaction) -> set[str]:
    if not stays:
        return set()
    return {row["id"] for row in transaction.run("stays/children", ids=stays, adult_age=ADULT_AGE)}


def write_diagnoses(graph: Graph, staging: Staging, dataset: str) -> None:
    """Link the codes, then derive the comorbidities and Charlson scores of every stay of the patients touched."""
    prefix = key_prefix(dataset)
    if codes := staging.rows("SELECT DISTINCT system, code FROM diagnoses WHERE reason IS NULL ORDER BY ALL"):
        conditions = [c.model_dump(include={"id", "name", "charlson"}) for c in read_comorbidities().values()]
        graph.write("diagnoses/write_comorbidities", rows=conditions)
        graph.write_batches("diagnoses/write_codes", [c | {"comorbidities": comorbidities_of(**c)} for c in codes])
    links = staging.db.sql("""
        SELECT stay, system || '/' || code AS code, min(known_at) AS known_at
        FROM diagnoses WHERE reason IS NULL GROUP BY ALL ORDER BY ALL
    """)
    for batch in links.to_arrow_reader(10 * _BATCH):
        graph.write("diagnoses/link", rows=batch.to_pylist(), prefix=prefix)
    for batch in staging.db.sql("SELECT DISTINCT patient FROM kept_stays ORDER BY ALL").to_arrow_reader(_BATCH):
        derive_comorbidities(graph, dataset, batch.column(0).to_pylist())


def derive_comorbidities(graph: Graph, dataset: str, patients: list[str]) -> None:
    """Write the comorbidities and Charlson scores of every stay of these patients, given by their source ids."""
    stays = graph.write("diagnoses/derive", patients=patients, prefix=key_prefix(dataset), dataset=dataset)
    scores = [[stay["id"], charlson(stay["on_admission"]), charlson(stay["all"])] for stay in stays]
    graph.write_batches("diagnoses/write_charlson", scores)
