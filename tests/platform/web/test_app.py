import json
import re
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

import wardgraph
from tests.support import T0, load_rows, one, rows
from wardgraph.selection import select
from wardgraph.ward.crew import Member
from wardgraph.ward.scoring import Scorer
from wardgraph_cypher import times
from wardgraph_cypher.labels import LABELS, RELATIONSHIPS, schema_page

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def site(ward):
    wardgraph.embed_skipgram(ward)
    wardgraph.promote_model(ward, "m", alert_rate=0.5)
    rows(ward, "MATCH (u:Unit {id: 'Medical ICU'}) SET u.id = $id", id=MARKUP)
    rows(ward, "MATCH (s:Open) WITH s ORDER BY s.id LIMIT 1 MATCH (s)-[:MEASURED]->(x) DETACH DELETE x")
    wardgraph.schedule(ward, "ward", ticks=1)
    Scorer(ward, "ward", "m").tick("backfill/test", None, select(ward, "ward").ids_at(times.now(), "open"))
    with wardgraph.serve(ward, 0) as site:
        yield site


@pytest.fixture
def app(page, site):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(site.link)
    yield page
    assert not errors


def test_nothing_about_a_patient_is_served_without_the_token_or_to_another_host_name(site, page):
    with httpx.Client(base_url=site.address, trust_env=False) as client:
        assert {client.get(path).status_code for path in ("/api/wards", "/api/query/alerts", "/x")} == {401}
        client.headers["Authorization"] = "Bearer " + site.link.partition("=")[2]
        assert "default-src 'self'" in client.get("/api/wards").headers["Content-Security-Policy"]
        assert client.get("/api/wards", headers={"Host": "elsewhere.test"}).status_code == 400
        assert client.get("/api/patient?stay=ward/0").json()["error"].startswith("There is no stay")
        assert client.get("/%2e%2e/app.py").status_code == 404
    page.goto(site.address)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_board_sorts_filters_acknowledges_follows_ticks_and_goes_back_in_time(app, ward):
    board, expected = app.locator("table.board tbody tr"), wardgraph.query(ward, "ward", dataset="ward")
    expect(board.locator("a")).to_have_text([stay.partition("/")[2] for stay in expected["stay"]])
    expect(app.locator("table.board tbody tr:not(.critical)").first).to_contain_text("Not scoredno measurements yet")
    expect(app.get_by_text("SIMULATED")).to_be_visible()
    assert "token" not in app.url
    app.get_by_role("button", name="Stay", exact=True).press("Enter")
    expect(app.get_by_role("button", name="Stay ↓")).to_be_focused()
    expect(board.first).to_contain_text(expected["stay"].max().partition("/")[2])
    app.get_by_label("Filter").fill("<img")
    expect(board).to_have_count(int(expected["unit"].eq(MARKUP).sum()))
    expect(board.first).to_contain_text(MARKUP)
    app.get_by_label("Filter").fill("")

    alerts, buttons = len(wardgraph.list_alerts(ward)), app.get_by_role("button", name="Acknowledge")
    buttons.first.click()
    expect(buttons).to_have_count(alerts - 1)
    assert len(wardgraph.list_alerts(ward)) == alerts - 1

    rows(ward, "MATCH (s:Open {id: $id}) REMOVE s:Open SET s.ended_at = datetime()", id=expected["stay"].iloc[-1])
    wardgraph.score(ward, "ward")
    expect(board).to_have_count(len(expected) - 1)
    then = f"{datetime.now(UTC) - timedelta(hours=30):%Y-%m-%dT%H:%M}"
    app.get_by_label("As of").fill(then)
    expect(app.get_by_text("as it was at")).to_be_visible()
    expect(board).to_have_count(len(select(ward, "ward").ids_at(times.to_millis(then), "present")))


def test_the_patient_page_explains_whichever_point_is_clicked(app, ward):
    stay = one(ward, "MATCH (s:Open)-[:MEASURED]->({feature: 'haemodialysis'}) RETURN min(s.id)")
    app.get_by_role("link", name=stay.partition("/")[2]).click()
    expect(app.locator(".driver")).to_have_count(8)
    for part in (".attention i", ".lane .episode", ".lane .support", "canvas"):
        expect(app.locator(part).first).to_be_visible()
    expect(app.locator("table tbody tr")).to_have_count(6)
    with app.expect_request("**/api/explain*") as asked:
        app.locator(".track").first.click(position={"x": 300, "y": 100})
    at = httpx.URL(asked.value.url).params["at"]
    top = wardgraph.query(ward, "why", stay=stay, at=at).iloc[0]
    expect(app.locator(".driver").first).to_contain_text(f"{abs(top['contribution']):.2f}")
    assert top["as_of"] < wardgraph.query(ward, "why", stay=stay)["as_of"][0]
    with app.expect_request("**/api/explain*") as asked:
        app.get_by_label("Time of the score").press("ArrowRight")
    assert times.to_millis(httpx.URL(asked.value.url).params["at"]) == times.to_millis(at) + times.HOUR


def test_the_explorer_searches_expands_by_click_and_draws_a_query(app):
    app.get_by_role("link", name="Graph").click()
    app.get_by_label("Search").fill("hyperkal")
    app.get_by_role("link", name="Hyperkalemia").click()
    expect(app.locator("dl")).to_contain_text("HP:0002153")
    expect(app.get_by_role("status")).to_contain_text("There are more than are shown")
    graph = "document.querySelector('.canvas').graph"
    before = app.evaluate(f"{graph}.nodes().length")
    app.locator(".canvas").click(position=app.evaluate(f"{graph}.nodes('[label = \"Stay\"]')[0].renderedPosition()"))
    expect(app.locator("dl")).to_contain_text("admitted_at")
    expect(app.locator(".legend")).to_contain_text("Patient")
    assert before < app.evaluate(f"{graph}.nodes().length") < before + 60
    app.locator("input[name=limit]").fill("3")
    app.get_by_role("button", name="Draw").click()
    expect(app.get_by_role("status")).to_have_text("4 nodes.")
    app.get_by_label("Node").press("End")
    app.get_by_role("button", name="Expand").press("Enter")
    expect(app.locator(".legend")).to_contain_text("Risk")


def test_the_ontology_and_models_pages_fill(app, ward):
    app.get_by_role("link", name="Ontology").click()
    expect(app.locator(".scatter circle")).to_have_count(len(wardgraph.map_terms(ward).terms))
    app.get_by_role("link", name="Models and runs").click()
    report = json.loads(one(ward, "MATCH (m:Model) RETURN m.report"))
    expect(app.get_by_role("row", name="m Promoted")).to_contain_text(
        f"{report['evaluation']['metrics'][0]['auroc']:.3f}"
    )
    expect(app.locator(".clusters svg")).to_have_count(4)
    for text in ("creatinine", "tick"):
        expect(app.get_by_role("cell", name=text, exact=True)).to_be_visible()


def test_the_api_page_lists_the_openapi_document(app):
    app.get_by_role("link", name="API").click()
    expect(app.get_by_role("row", name="/api/acknowledge")).to_contain_text("POST")


def test_a_hostile_id_stays_text_on_every_page(app, ward):
    hostile, now = "<script>alert(1)</script>&#=cmd()", times.now() - times.HOUR
    value = {"stay": hostile, "item": "lactate", "measured_at": now, "value": 2.0}
    load_rows(ward, "odd", stays=[{"stay": hostile, "admitted_at": now}], measurements=[value])
    rows(ward, "MATCH (d:Dataset {id: 'odd'}) SET d.simulated = true")
    wardgraph.score(ward, "odd", "m")
    app.reload()
    app.get_by_label("Dataset").select_option("odd")
    app.get_by_role("link", name=hostile).click()
    expect(app.locator("h1")).to_contain_text(hostile)
    app.get_by_role("link", name="Open in the graph").click()
    expect(app.get_by_label("Node")).to_contain_text(f"Stay: {hostile}")


def test_the_board_and_the_patient_page_show_critical_values_and_what_to_know_of_the_model(app, ward):
    admitted = times.now() - 3 * times.HOUR
    stays = [{"stay": stay, "admitted_at": admitted} for stay in ("calm", "sugar")]
    values = [("calm", "lactate", 7.0), ("sugar", "lactate", 1.1), ("sugar", "glucose", 20.0)]
    measurements = [{"stay": s, "item": item, "measured_at": admitted, "value": value} for s, item, value in values]
    load_rows(ward, "thin", stays=stays, measurements=measurements)
    rows(ward, "MATCH (d:Dataset {id: 'thin'}), (m:Model) SET d.simulated = true, m.hindsight = true")
    wardgraph.score(ward, "thin", "m")
    app.reload()
    app.get_by_label("Dataset").select_option("thin")
    board = app.locator("table.board tbody tr")
    expect(board.locator("a")).to_have_text(["sugar", "calm"])
    expect(board.first).to_contain_text("Critical Glucose 20 mg/dL3 h ago")
    expect(board.first).to_contain_text("few inputs")
    for notice in ("is not promoted", "chosen with hindsight", "2 of the 2 risks were made with much"):
        expect(app.locator(".notice", has_text=notice)).to_be_visible()
    rows(ward, "MATCH (m:Model) REMOVE m.hindsight")
    app.get_by_role("button", name="With a critical value").click()
    expect(board).to_have_count(1)

    rows(ward, "MATCH (x:Series {stay: 'thin/sugar', feature: 'lactate'}) SET x.values = [5.0]")
    app.get_by_role("link", name="sugar").click()
    expect(app.locator(".notice.critical-values")).to_contain_text(re.compile("Glucose 20 mg/dL.*3 h ago"))
    expect(app.locator(".notice", has_text="only 1 of the model's 17 inputs")).to_be_visible()
    expect(app.locator(".driver")).to_contain_text("1.1 mmol/L")
    expect(app.locator(".attention")).to_have_count(0)


def test_the_pages_date_a_fixed_score_and_show_a_child_without_the_ranges_of_adults(app, ward):
    wardgraph.train(ward, "logistic", "ward", "once", "hospital-48h", settings={"members": 1})
    now = times.now()
    admitted = now - 700 * times.HOUR
    stays = [
        {"stay": "late", "admitted_at": admitted, "age": 70},
        {"stay": "young", "admitted_at": admitted, "age": 17.9},
    ]
    measurements = [
        {"stay": stay, "item": "lactate", "measured_at": at, "value": value, "unit": "mmol/L"}
        for stay in ("late", "young")
        for at, value in ((admitted + 40 * times.HOUR, 7.0), (now - 2 * times.HOUR, 15.0))
    ]
    measurements.append(measurements[1] | {"value": 1.5})
    load_rows(ward, "fixed", stays=stays, measurements=measurements)
    rows(ward, "MATCH (d:Dataset {id: 'fixed'}) SET d.simulated = true")
    wardgraph.score(ward, "fixed", "once", at=times.to_datetime(now))
    app.reload()
    app.get_by_label("Dataset").select_option("fixed")
    board = app.locator("table.board tbody tr")
    expect(board.first).to_contain_text(re.compile("scored 27 d earlier.*Lactate 15 mmol/L2 h ago"))
    expect(board.last).to_contain_text("17 y")
    expect(app.locator(".notice", has_text="No tick has scored this ward yet")).to_be_visible()

    app.get_by_role("link", name="late", exact=True).click()
    hour_48 = times.to_datetime(admitted + 48 * times.HOUR)
    expect(app.locator(".notice", has_text=f"fixed this risk at {hour_48:%Y-%m-%d %H:%M}")).to_be_visible()
    expect(app.locator(".tile")).to_contain_text(re.compile(f"scored {hour_48.day} .* {hour_48:%H:%M}"))
    expect(app.locator(".readout")).to_have_text("↑ 15 also 1.5")

    app.go_back()
    app.get_by_role("link", name="young").click()
    expect(app.get_by_text("A child has no reference ranges")).to_be_visible()
    expect(app.locator(".readout")).to_have_text("7")


def test_the_schema_page_is_current_and_true_of_a_full_graph(site, ward, pytestconfig, small_hpo, tmp_path):
    assert (pytestconfig.rootpath / "docs/schema.md").read_text() == schema_page(), "run `make docs`"
    obsolete = "\n[Term]\nid: HP:9000000\nname: old\nis_obsolete: true\nreplaced_by: HP:0001919\n"
    (tmp_path / "hp.obo").write_text(small_hpo.read_text() + obsolete)
    (tmp_path / "a.hpoa").write_text(
        "database_id\tdisease_name\tqualifier\thpo_id\tfrequency\taspect\nOMIM:1\tOne\t\tHP:0001919\t\tP\n"
    )
    wardgraph.load_hpo(ward, tmp_path / "hp.obo", tmp_path / "a.hpoa")
    wardgraph.create_cohort(ward, "aki", "ward", "aki-d")
    load_rows(ward, stays=[{"stay": "1", "admitted_at": T0, "race": "white"}])
    Member(Scorer(ward, "ward", "m"), 10).report_in()
    nodes = rows(ward, "MATCH (n) UNWIND labels(n) AS label UNWIND keys(n) AS key RETURN label, collect(DISTINCT key)")
    found = {label: set(keys) for label, keys in nodes if not label.startswith("vectors_")}
    assert found.keys() == LABELS.keys()
    del found["Open"]
    assert {
        label: extra for label, keys in found.items() if (extra := keys - set(LABELS[label].properties.split()))
    } == {}
    assert all(LABELS[label].caption in keys for label, keys in found.items())
    links = rows(ward, "MATCH (a)-[r]->(b) RETURN DISTINCT type(r), labels(a), labels(b), keys(r)")
    assert {kind for kind, *_ in links} == RELATIONSHIPS.keys()
    for kind, starts, ends, keys in links:
        start, end, properties = (set(words.split()) for words in RELATIONSHIPS[kind])
        assert start & set(starts) and end & set(ends) and set(keys) <= properties, kind


def test_a_long_address_and_any_body_are_refused(site):
    with httpx.Client(base_url=site.address, trust_env=False) as client:
        assert [client.get("/", params={"a": "b" * n}).status_code for n in (7_000, 9_000)] == [200, 414]
        assert client.post("/api/acknowledge", content=b"x" * 100).status_code == 413
