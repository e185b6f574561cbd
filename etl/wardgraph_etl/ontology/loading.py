"""Load a release over whatever the graph has, and report what moved."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from wardgraph_cypher.graph import Graph, Row, Transaction
from wardgraph_etl.catalogue import read_catalogue, write_catalogue
from wardgraph_etl.ontology.annotations import DROPPED_COLUMNS, Annotations, read_annotations
from wardgraph_etl.ontology.files import bundled, read_file
from wardgraph_etl.ontology.release import Release

log = logging.getLogger(__name__)

# What (:Ontology).annotations holds when it is not the hash of a file.
_NONE, _PARTIAL = "none", "partial"
_LINKS_AT_ONCE = 10_000
_DISEASES_AT_ONCE = 1_000
_LONGEST_FRAME = 30
_MOVED_COLUMNS = ["relationship", "term", "replacement", "name", "count"]
_UNRESOLVED_COLUMNS = ["term", "name", "consider", "relationships"]


@dataclass(frozen=True)
class Changes:
    """Counts against what the graph held before. Each term made obsolete is either replaced or unresolved."""

    previous_release: str
    terms_added: int
    terms_renamed: int
    terms_made_obsolete: int
    terms_replaced: int
    terms_unresolved: int
    indications_moved: int
    indications_added: int
    phenotypes_moved: int
    annotations_moved: int


@dataclass(frozen=True)
class OntologyReport:
    """The totals are the graph's, and the rest is this load's.

    `dropped_annotations` has reason, rows and example. `moved` has relationship, term, replacement, name and count.
    `unresolved` has term, name, consider and the relationships left on it. Those two keep their 30 largest rows.
    """

    release: str
    terms: int
    obsolete_terms: int
    is_a_links: int
    replacements: int
    diseases: int
    annotations: int
    changed: bool
    annotation_rows_read: int | None = None
    changes: Changes | None = None
    dropped_annotations: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=DROPPED_COLUMNS))
    moved: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_MOVED_COLUMNS))
    unresolved: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_UNRESOLVED_COLUMNS))


def load_hpo(graph: Graph, path: Path | str | None = None, annotations: Path | str | None = None) -> OntologyReport:
    """Load a release, by default the bundled one, and a phenotype.hpoa, by default the bundled release's own.

    Both files are read whole before the first write, and the ontology is marked as loading until the last.
    """
    file = read_file(Path(path) if path else bundled("hp.obo"))
    hpoa = read_file(Path(annotations)) if annotations else None
    state = next(iter(graph.read("ontology/state")), {})
    same_release = state.get("sha256") == file.sha256 and state["loading"] is False
    if same_release and (hpoa is None or hpoa.sha256 == state["annotations"]):
        return OntologyReport(**graph.read("ontology/summary")[0], changed=False)

    log.info("Reading %s", file.path.name)
    release = Release(file)
    if hpoa is None and release.is_bundled():
        hpoa = read_file(bundled("phenotype.hpoa"))
    new = read_annotations(hpoa, release) if hpoa else None
    kept = state.get("annotations") or _NONE
    # Half of a file's annotations are not worth keeping.
    rewrite = new is not None or kept == _PARTIAL

    before = {row["id"]: row for row in graph.read("ontology/terms")}
    terms = release.rows() + _lacking(release, before)
    log.info("Writing %d terms", len(terms))
    marks = {"release": release.name, "sha256": file.sha256, "annotations": _PARTIAL if rewrite else kept}
    graph.transact(lambda transaction: _write_terms(transaction, marks, terms))
    if rewrite:
        _write_annotations(graph, new)
    moved = _follow_replacements(graph) if before else pd.DataFrame(columns=_MOVED_COLUMNS)
    indications_added = _link_features(graph)
    graph.write("ontology/finish", annotations=hpoa.sha256 if hpoa else _NONE if rewrite else kept)

    were_live = {key: row["name"] for key, row in before.items() if not row["obsolete"]}
    unresolved = [
        row
        for row in graph.read("ontology/unresolved")
        if row["term"] in were_live or row["relationships"] or len(row["consider"]) > 1
    ]
    return OntologyReport(
        **graph.read("ontology/summary")[0],
        changed=True,
        annotation_rows_read=new.rows if new else None,
        changes=_changes(state["release"], were_live, terms, moved, indications_added) if state else None,
        dropped_annotations=new.dropped if new else pd.DataFrame(columns=DROPPED_COLUMNS),
        moved=moved.head(_LONGEST_FRAME),
        unresolved=pd.DataFrame(unresolved[:_LONGEST_FRAME], columns=_UNRESOLVED_COLUMNS),
    )


def _lacking(release: Release, before: dict[str, Row]) -> list[Row]:
    """Terms that the release lacks are kept, as obsolete, for the models and vectors that name them."""
    return [
        {
            "id": key,
            "obsolete": True,
            "alt_ids": [],
            "parents": [],
            "replacement": release.current(key) or release.current(row["replacement"] or ""),
        }
        for key, row in before.items()
        if key not in release.terms
    ]


def _write_terms(transaction: Transaction, marks: Row, terms: list[Row]) -> None:
    properties = [{key: value for key, value in t.items() if key not in ("parents", "replacement")} for t in terms]
    transaction.run("ontology/begin", marks=marks)
    transaction.run("ontology/write_terms", rows=properties)
    transaction.run("ontology/write_links", rows=[[t["id"], t["parents"]] for t in terms if t["parents"]])
    transaction.run(
        "ontology/write_replacements", rows=[[t["id"], t["replacement"]] for t in terms if t["replacement"]]
    )


def _write_annotations(graph: Graph, annotations: Annotations | None) -> None:
    diseases = annotations.diseases if annotations else {}
    log.info("Writing the annotations of %d diseases", len(diseases))
    stale = [row["id"] for row in graph.read("ontology/diseases") if row["id"] not in diseases]
    graph.write_batches("ontology/delete_diseases", stale, size=_DISEASES_AT_ONCE)
    rows = [[key, name, sorted(terms)] for key, (name, terms) in diseases.items()]
    graph.write_batches("ontology/write_diseases", rows, size=_DISEASES_AT_ONCE)


def _follow_replacements(graph: Graph) -> pd.DataFrame:
    """Move every relationship that ends at a replaced term, and count them by kind and term."""
    moved = graph.read("ontology/to_move")
    for kind in sorted({row["relationship"] for row in moved}):
        while graph.write(f"ontology/move_{kind.lower()}", limit=_LINKS_AT_ONCE)[0]["moved"]:
            pass
    return pd.DataFrame(moved, columns=_MOVED_COLUMNS)


def _link_features(graph: Graph) -> int:
    """Link features to those of their terms that only this release has, and count the new links."""
    if not (before := graph.read("features/terms")):
        return 0
    write_catalogue(graph, read_catalogue(graph))
    links = [
        {(row["feature"], t) for row in rows for *_, t in row["indications"]}
        for rows in (before, graph.read("features/terms"))
    ]
    return len(links[1] - links[0])


def _changes(previous: str, were_live: dict[str, str], terms: list[Row], moved: pd.DataFrame, linked: int) -> Changes:
    live = {term["id"]: term["name"] for term in terms if not term["obsolete"]}
    retired = [term["replacement"] for term in terms if term["obsolete"] and term["id"] in were_live]
    counts = moved.groupby("relationship")["count"].sum()
    return Changes(
        previous_release=previous,
        terms_added=len(live.keys() - were_live.keys()),
        terms_renamed=sum(were_live.get(key, name) != name for key, name in live.items()),
        terms_made_obsolete=len(retired),
        terms_replaced=len(retired) - retired.count(None),
        terms_unresolved=retired.count(None),
        indications_moved=int(counts.get("INDICATES", 0)),
        indications_added=linked,
        phenotypes_moved=int(counts.get("HAS_PHENOTYPE", 0)),
        annotations_moved=int(counts.get("ANNOTATED_WITH", 0)),
    )
