import pytest

import wardgraph
from tests.support import one, rows, snapshot
from wardgraph_etl.catalogue import read_catalogue


def test_the_bundled_release_loads_whole_and_has_every_term_of_the_catalogue(empty):
    report = wardgraph.load_hpo(empty)
    assert (report.release, report.terms, report.obsolete_terms) == ("2025-01-16", 19_034, 450)
    assert report.is_a_links == 23_392
    assert rows(empty, "MATCH (:Term {id: 'HP:0001919'})-[:IS_A]->(p) RETURN p.name") == [("Renal insufficiency",)]
    assert not wardgraph.load_hpo(empty).changed
    names = dict(rows(empty, "MATCH (t:Term {obsolete: false}) RETURN t.id, t.name"))
    terms = [term for feature in read_catalogue().values() for term in (feature.low, feature.high) if term]
    assert len(terms) > 50
    assert [(key, names.get(key)) for key, _ in terms] == terms


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.obo", None, "No such file"),
        ("empty.obo", b"", "damaged"),
        ("text.obo", b"not an ontology\n", "damaged"),
        ("bad.obo.gz", b"\x1f\x8b\x08 cut short", "Cannot read"),
        ("other.obo", b"format-version: 1.2\n\n[Term]\nid: GO:1\nname: x\n", "is not the HPO"),
        ("cut.obo", b"format-version: 1.2\n\n[Term]\nid: HP:0000118\nis_a: HP:0000001\n", "damaged"),
    ],
)
def test_a_bad_file_is_named_and_changes_nothing(graph, tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    before = snapshot(graph, without="Migration")
    with pytest.raises(wardgraph.InputError, match=message) as error:
        wardgraph.load_hpo(graph, tmp_path / name)
    assert name in str(error.value)
    assert snapshot(graph, without="Migration") == before


def test_an_import_is_never_followed(empty, tmp_path):
    (tmp_path / "other.obo").write_text("format-version: 1.2\n\n[Term]\nid: HP:0000002\nname: imported\n")
    path = tmp_path / "hp.obo"
    path.write_text(f"format-version: 1.2\nimport: {(tmp_path / 'other.obo').as_uri()}\n\n[Term]\nid: HP:0000118\n")
    wardgraph.load_hpo(empty, path)
    assert one(empty, "MATCH (t:Term) RETURN collect(t.name)") == ["HP:0000118"]
