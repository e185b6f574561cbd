import os

from playwright.sync_api import expect

import wardgraph
from tests.support import wipe
from wardgraph_cypher.labels import LABELS
from wardgraph_cypher.questions import library


def drop(page, path):
    transfer = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [path.name, list(path.read_bytes())],
    )
    for event in ("dragenter", "dragover", "drop"):
        page.get_by_test_id("main").dispatch_event(event, {"dataTransfer": transfer})


def test_neo4j_browser_logs_in_and_draws_a_patient_in_our_style_with_no_outside_call(page, monkeypatch, small_hpo):
    for name in [name for name in os.environ if name.startswith("NEO4J_")]:
        monkeypatch.delenv(name)
    was_running = wardgraph.PrivateServer().status().running
    try:
        with wardgraph.connect() as graph:
            wipe(graph)
            wardgraph.load_hpo(graph, small_hpo)
            wardgraph.load_simulated(graph, "ward", stays=1)
        kit = wardgraph.browser(launch=False)
        page.goto(kit.address)
        page.get_by_test_id("password").fill(kit.password_file.read_text())
        page.get_by_test_id("connect").click()
        expect(page.get_by_text("You are connected")).to_be_visible()
        drop(page, kit.style_sheet)
        expect(page.get_by_text("text-color-internal").first).to_be_attached()
        drop(page, kit.favourites)
        page.get_by_test_id("navigationFavorites").click()
        page.get_by_text("Wardgraph", exact=True).click()
        expect(page.get_by_text("stay-graph", exact=True)).to_be_visible()
        for text in (":param stay => 'ward/SIM-000001'", library()["stay-graph"].for_pasting()):
            page.locator("#monaco-main-editor").click()
            page.keyboard.insert_text(text)
            page.keyboard.press("Control+Enter")
            expect(page.get_by_text("Successfully set your parameters")).to_be_visible()
        expect(page.locator(f"svg g.node circle[fill='{LABELS['Stay'].colour}']")).to_have_count(1)
        assert page.locator(f"svg g.node circle[fill='{LABELS['Term'].colour}']").count() > 0
    finally:
        if not was_running:
            wardgraph.PrivateServer().stop()
