import gzip
import json
import re
from itertools import count

import pytest

import wardgraph
from tests.support import command_json, one, rows, snapshot
from wardgraph_etl.catalogue import read_catalogue, write_catalogue
from wardgraph_etl.ontology import bundled, current_term, require_ontology
from wardgraph_etl.ontology.files import read_file
from wardgraph_etl.ontology.release import Release

OBO = "http://purl.obolibrary.org/obo/"
NEW_HEADER = "database_id disease_name qualifier hpo_id reference evidence onset frequency sex modifier aspect by"
OLD_HEADER = "#DatabaseID DiseaseName Qualifier HPO_ID Reference Evidence Onset Frequency Sex Modifier Aspect By"


def obo(*stanzas, release="2030-01-01"):
    """Each stanza is its id and then its lines, separated by semicolons."""
    terms = ["[Term]\nid: " + stanza.replace("; ", "\n") for stanza in ("HP:0000118; name: Root", *stanzas)]
    return "\n\n".join([f"format-version: 1.2\ndata-version: hp/releases/{release}", *terms]) + "\n"


def as_json(text):
    """An OBO text in the shape of the HPO's own hp.json."""
    predicates = {
        "alt_id": "http://www.geneontology.org/formats/oboInOwl#hasAlternativeId",
        "consider": "http://www.geneontology.org/formats/oboInOwl#consider",
        "replaced_by": f"{OBO}IAO_0100001",
    }
    nodes, edges = [{"id": f"{OBO}HP_0034334", "lbl": "allelic_requirement", "type": "PROPERTY"}], []
    for stanza in re.findall(r"\[Term\]\n((?:.+\n)+)", text):
        meta = {}
        node = {"type": "CLASS", "meta": meta}
        for tag, value in re.findall(r"(?m)^(\w+): (.*)", stanza):
            iri = OBO + value.split()[0].replace(":", "_")
            quoted = json.JSONDecoder(strict=False).raw_decode(value)[0] if tag in ("def", "synonym") else None
            if tag == "id":
                node["id"] = iri
            elif tag == "name":
                node["lbl"] = value
            elif tag == "def":
                meta["definition"] = {"val": quoted}
            elif tag == "synonym":
                meta.setdefault("synonyms", []).append({"pred": "hasExactSynonym", "val": quoted})
            elif tag == "is_obsolete":
                meta["deprecated"] = True
            elif tag == "is_a":
                edges.append({"sub": node["id"], "pred": "is_a", "obj": iri})
            elif tag in predicates:
                entry = {"pred": predicates[tag], "val": iri if tag == "replaced_by" else value}
                meta.setdefault("basicPropertyValues", []).append(entry)
        nodes.append(node)
    version = OBO + re.search(r"data-version: (\S+)", text)[1] + "/hp.json"
    return json.dumps({"graphs": [{"meta": {"version": version}, "nodes": nodes, "edges": edges}]})


def hpoa(*annotations, header=NEW_HEADER):
    """Each annotation is disease,qualifier,term,frequency,aspect."""
    row = "{0}\tName of {0}\t{1}\t{2}\tPMID:1\tPCS\t\t{3}\t\t\t{4}\tHPO:x"
    lines = ["#description: a test", header.replace(" ", "\t"), *(row.format(*a.split(",")) for a in annotations)]
    return "\n".join(lines) + "\n"


def annotated(graph):
    return set(rows(graph, "MATCH (d:Disease)-[:ANNOTATED_WITH]->(t) RETURN d.id, t.id"))


def whole(graph):
    return snapshot(graph, without="Migration")


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return tmp_path / name

    return write


OLD = obo(*(f"HP:{n}; name: Term {n}; is_a: HP:0000118" for n in (1, 2, 3, 4, 5, 6, 7)), release="2029-01-01")
NEW = obo(
    'HP:1; name: Renamed; alt_id: HP:2; alt_id: HP:5; def: "A \\"b\\"." []; synonym: "Ü" EXACT []; is_a: HP:0000118',
    "HP:2; name: obsolete Term 2; is_obsolete: true; replaced_by: HP:8",
    "HP:3; name: obsolete Term 3; is_obsolete: true; replaced_by: HP_4",
    "HP:4; name: obsolete Term 4; is_obsolete: true; replaced_by: HP:8",
    "HP:6; name: obsolete Term 6; is_obsolete: true; consider: HP:1; consider: HP:8",
    "HP:7; name: obsolete Term 7; is_obsolete: true; replaced_by: HP:404",
    "HP:8; alt_id: HP:9; is_a: HP:1",
    "HP:10; is_obsolete: true; replaced_by: HP:11",
    "HP:11; is_obsolete: true; replaced_by: HP:10",
    "HP:12; is_obsolete: true; replaced_by: HP:1; replaced_by: HP:8",
)
OLD_ANNOTATIONS = hpoa("D:1,,HP:1,,P", "D:1,,HP:2,,P", "D:2,,HP:3,,P", "D:2,,HP:4,,P", "D:3,,HP:6,,P")
CIRCLE = obo("HP:1; is_a: HP:2", "HP:2; is_a: HP:1")


def test_the_bundled_release_loads_whole_and_has_every_term_of_the_catalogue(empty):
    report = wardgraph.load_hpo(empty)
    assert (report.release, report.terms, report.obsolete_terms) == ("2025-01-16", 19_034, 450)
    assert report.is_a_links == 23_392
    # Counted in phenotype.hpoa with cut, sort and uniq.
    assert report.annotation_rows_read == 271_702 == report.annotations + report.dropped_annotations.rows.sum()
    assert list(report.dropped_annotations.rows[:3]) == [17_081, 2_000, 704]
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
        ("latin.obo", b"format-version: 1.2\nremark: K\xf6hler\n", "Cannot read"),
        ("hp.owl", b"<?xml version='1.0'?>", "XML"),
        ("cut.json", as_json(NEW)[:500].encode(), "damaged"),
        ("other.json", b'{"graphs": []}', "damaged"),
        ("orphan.json", as_json(obo("HP:1; is_a: HP:2")).encode(), "lacks HP:2"),
        ("circle.obo", CIRCLE.encode(), "circle"),
        ("circle.json", as_json(CIRCLE).encode(), "circle"),
        ("huge.obo.gz", gzip.compress(b" " * 1_000_000) * 201, "limit of 200 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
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


@pytest.mark.parametrize(("name", "text"), [("hp.obo", NEW), ("hp.json", as_json(NEW))], ids=["obo", "json"])
def test_each_id_resolves_to_one_live_term_or_is_reported_and_no_term_is_invented(empty, file, name, text):
    report = wardgraph.load_hpo(empty, file(name, text))
    ids = [f"HP:{n}" for n in (*range(1, 13), 404)]
    assert sorted((row["id"][3:], row["current"][3:]) for row in empty.read("ontology/current", ids=ids)) == [
        ("1", "1"), ("2", "1"), ("3", "8"), ("4", "8"), ("5", "1"), ("8", "8"), ("9", "8"),
    ]  # fmt: skip
    live = rows(empty, "MATCH (t:Term {obsolete: false}) RETURN t.name, t.synonyms, t.definition ORDER BY t.id")
    assert live == [("Root", [], None), ("Renamed", ["Ü"], 'A "b".'), ("HP:8", [], None)]
    assert (report.release, report.terms, report.obsolete_terms, report.replacements) == ("2030-01-01", 3, 8, 3)
    assert dict(report.unresolved[["term", "consider"]].values) == {"HP:6": ["HP:1", "HP:8"], "HP:12": ["HP:1", "HP:8"]}
    with pytest.raises(wardgraph.InputError, match="Consider HP:1 or HP:8"):
        current_term(empty, "HP:6")


def test_a_real_release_is_the_same_from_obo_and_from_gzipped_json(file):
    original = read_file(bundled("hp.obo"))
    first, second = Release(original), Release(read_file(file("hp.json.gz", as_json(original.text))))
    assert second.name == first.name and second.is_bundled()
    assert second.rows() == first.rows()


def test_a_merged_id_that_json_writes_as_a_nameless_node_is_an_alternative_id(empty, file):
    document = json.loads(as_json(OLD))
    values = [{"pred": f"{OBO}IAO_0000231", "val": f"{OBO}IAO_0000227"}, {"pred": f"{OBO}IAO_0100001", "val": "HP:1"}]
    merged = {"id": f"{OBO}HP_99", "type": "CLASS", "meta": {"deprecated": True, "basicPropertyValues": values}}
    document["graphs"][0]["nodes"] += [merged, {"id": f"{OBO}UBERON_1", "type": "CLASS"}]
    report = wardgraph.load_hpo(empty, file("hp.json", json.dumps(document)))
    assert (report.terms, report.obsolete_terms, current_term(empty, "HP:99")) == (8, 0, "HP:1")


def test_part_of_the_bundled_release_brings_no_annotations(graph):
    assert annotated(graph) == set()


@pytest.mark.parametrize(("header", "newline"), [(NEW_HEADER, "\n"), (OLD_HEADER, "\r\n"), (OLD_HEADER[1:], "\n")])
def test_every_annotation_row_is_stored_or_counted_by_reason(empty, file, header, newline):
    kept = ["D:1,,HP:1,10/20,P", "D:1,,HP:3,0.5%,P", "D:2,,HP:9,HP:0040281,P"]
    zero = ["D:3,,HP:1,0/12,P", "D:3,,HP:1,0%,P", "D:3,,HP:1,HP:0040285,P"]
    others = ["D:1,,HP:2,,P", "D:3,NOT,HP:1,,P", "D:3,,HP:1,,I", "D:3,,HP:6,,P", "D:3,,HP:404,,P", ",,HP:1,,P"]
    text = (hpoa(*kept, *zero, *others, header=header) + "D:4\tcut short").replace("\n", newline)
    report = wardgraph.load_hpo(empty, file("hp.obo", NEW), file("a.hpoa.gz", "\ufeff" + text))
    assert annotated(empty) == {("D:1", "HP:1"), ("D:1", "HP:8"), ("D:2", "HP:8")}
    assert rows(empty, "MATCH (d:Disease) RETURN d.name ORDER BY d.id") == [("Name of D:1",), ("Name of D:2",)]
    assert (report.annotation_rows_read, report.annotations) == (13, 3)
    assert report.dropped_annotations.values.tolist() == [
        ["frequency of zero", 3, "a.hpoa.gz:6"],
        ["repeats a disease and term", 1, "a.hpoa.gz:9"],
        ["qualified with NOT", 1, "a.hpoa.gz:10"],
        ["not the phenotype aspect", 1, "a.hpoa.gz:11"],
        ["obsolete term with no replacement", 1, "a.hpoa.gz:12"],
        ["unknown term", 1, "a.hpoa.gz:13"],
        ["no disease id", 1, "a.hpoa.gz:14"],
        ["wrong number of columns", 1, "a.hpoa.gz:15"],
    ]


@pytest.mark.parametrize(("text", "message"), [("", "header"), ("a\tb\n", "header"), (hpoa(), "no phenotype")])
def test_a_bad_annotations_file_keeps_the_release_out_too(graph, file, text, message):
    before = whole(graph)
    with pytest.raises(wardgraph.InputError, match=f"bad.hpoa.*{message}"):
        wardgraph.load_hpo(graph, file("hp.obo", NEW), file("bad.hpoa", text))
    assert whole(graph) == before


def test_another_annotations_file_replaces_the_last_one(empty, file):
    release, second = file("hp.obo", OLD), file("b.hpoa", hpoa("D:1,,HP:7,,P"))
    wardgraph.load_hpo(empty, release, file("a.hpoa", OLD_ANNOTATIONS))
    report = command_json("load", "hpo", release, "--annotations", second)
    assert (report["changed"], report["diseases"], annotated(empty)) == (True, 1, {("D:1", "HP:7")})
    assert not wardgraph.load_hpo(empty, release, second).changed


def load_old_release_with_episodes(graph, file):
    wardgraph.load_hpo(graph, file("old.obo", OLD), file("old.hpoa", OLD_ANNOTATIONS))
    rows(
        graph,
        """CREATE (s:Stay {id: 'd/1'}) WITH s UNWIND [[1, 'HP:3'], [2, 'HP:3'], [3, 'HP:5'], [4, 'HP:6']] AS episode
        MATCH (t:Term {id: episode[1]}) CREATE (s)-[:HAS_PHENOTYPE {onset: episode[0]}]->(t)""",
    )


def test_a_new_release_moves_episodes_and_annotations_to_replacements_and_reports_it(empty, file):
    load_old_release_with_episodes(empty, file)
    report = wardgraph.load_hpo(empty, file("new.obo", NEW))
    episodes = rows(empty, "MATCH ()-[e:HAS_PHENOTYPE]->(t) RETURN e.onset, t.id ORDER BY e.onset")
    assert episodes == [(1, "HP:8"), (2, "HP:8"), (3, "HP:1"), (4, "HP:6")]
    assert annotated(empty) == {("D:1", "HP:1"), ("D:2", "HP:8"), ("D:3", "HP:6")} and report.annotations == 3
    assert vars(report.changes) == {
        "previous_release": "2029-01-01",
        "terms_added": 1,
        "terms_renamed": 1,
        "terms_made_obsolete": 6,
        "terms_replaced": 4,
        "terms_unresolved": 2,
        "indications_moved": 0,
        "indications_added": 0,
        "phenotypes_moved": 3,
        "annotations_moved": 3,
    }
    assert report.moved.values.tolist()[0] == ["HAS_PHENOTYPE", "HP:3", "HP:8", "HP:8", 2]
    assert report.unresolved.values.tolist()[0] == ["HP:6", "obsolete Term 6", ["HP:1", "HP:8"], 2]


@pytest.mark.parametrize("annotations", [None, hpoa("D:2,,HP:1,,P", "D:9,,HP:3,,P")], ids=["kept", "new"])
def test_a_load_stopped_after_any_commit_is_not_trusted_and_run_again_equals_a_clean_one(
    empty, file, monkeypatch, annotations
):
    files = file("new.obo", NEW), annotations and file("new.hpoa", annotations)

    def stop_after(commits):
        transact, made = empty.transact, count()

        def stopping(work):
            if next(made) == commits:
                raise KeyboardInterrupt
            return transact(work)

        rows(empty, "MATCH (n:Term|Disease|Stay|Ontology) DETACH DELETE n")
        load_old_release_with_episodes(empty, file)
        with monkeypatch.context() as patch:
            patch.setattr(empty, "transact", stopping)
            wardgraph.load_hpo(empty, *files)
        return next(made)

    commits = stop_after(None)
    clean = whole(empty)
    assert commits > 4
    for stop in range(1, commits):
        with pytest.raises(KeyboardInterrupt):
            stop_after(stop)
        with pytest.raises(wardgraph.InputError, match="`wardgraph load hpo` again"):
            require_ontology(empty)
        assert empty.read("ontology/loaded") == []
        assert wardgraph.load_hpo(empty, *files).changed
        assert whole(empty) == clean


def test_a_new_release_moves_a_feature_and_leaves_models_vectors_and_risks_intact(graph, small_hpo, file):
    wardgraph.load_simulated(graph, "ward", stays=200, seed=1)
    wardgraph.embed_transe(graph)
    wardgraph.train(graph, "kgdal", "ward", "m", settings={"epochs": 1, "members": 1})
    wardgraph.score(graph, "ward", "m")
    stored = "MATCH (n:Model|Embedding|Risk) RETURN properties(n) ORDER BY elementId(n)"
    vectors = "MATCH (t)-[:HAS_VECTOR]->(v) RETURN t.id, v.values ORDER BY t.id"
    risks = "MATCH (r:Risk) RETURN r.stay, r.horizon, r.probability ORDER BY r.stay, r.horizon"
    indications = "MATCH (f)-[i:INDICATES]->(:Term {id: $id}) RETURN f.id, properties(i)"
    before = [rows(graph, cypher) for cypher in (stored, vectors, risks)]
    hyperkalemia = rows(graph, indications, id="HP:0002153")
    assert all(before) and hyperkalemia

    text = small_hpo.read_text(encoding="utf-8").replace("HP:0002153", "HP:9002153")
    text += "\n[Term]\nid: HP:0002153\nis_obsolete: true\nreplaced_by: HP:9002153\n"
    assert wardgraph.load_hpo(graph, file("new.obo", text)).changes.indications_moved == len(hyperkalemia)
    assert rows(graph, indications, id="HP:9002153") == hyperkalemia
    assert rows(graph, indications, id="HP:0002153") == []
    assert [rows(graph, cypher) for cypher in (stored, vectors, risks)] == before

    at = one(graph, "MATCH (r:Risk) RETURN max(r.as_of)").to_native()
    rows(graph, "MATCH (r:Risk) DETACH DELETE r")
    wardgraph.score(graph, "ward", "m", at)
    assert rows(graph, risks) == before[2]


def test_the_2025_release_over_the_2021_one_links_every_term_of_the_catalogue(empty, real_data, file):
    first = wardgraph.load_hpo(empty, real_data / "hpo" / "hp-2021-02-08.obo.gz")
    assert (first.terms, first.obsolete_terms, first.is_a_links, first.annotations) == (15_783, 300, 19_956, 0)
    catalogue = read_catalogue()
    write_catalogue(empty, catalogue)
    linked = one(empty, "RETURN COUNT { ()-[:INDICATES]->() }")
    annotations = file("a.hpoa", hpoa("D:1,,HP:0006957,,P"))
    second = wardgraph.load_hpo(empty, real_data / "hpo" / "hp-2025-01-16.obo.gz", annotations)
    assert (second.terms, second.obsolete_terms, second.is_a_links) == (19_034, 450, 23_392)
    assert second.changes.terms_added - second.changes.terms_made_obsolete == 19_034 - 15_783
    assert annotated(empty) == {("D:1", "HP:0002505")}
    wanted = {(f.id, term) for f in catalogue.values() for *_, term in f.indications}
    assert set(rows(empty, "MATCH (f)-[:INDICATES]->(t) RETURN f.id, t.id")) == wanted
    assert second.changes.indications_added == len(wanted) - linked > 0
