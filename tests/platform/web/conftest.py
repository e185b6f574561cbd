import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    options = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        yield playwright.chromium.launch(executable_path=path, args=options, chromium_sandbox=not is_root)


@pytest.fixture
def page(chromium):
    """Any request that is not to loopback is aborted, and fails the test."""
    outside = []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    with chromium.new_context(viewport={"width": 1440, "height": 900}, service_workers="block") as context:
        context.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), refuse)
        yield context.new_page()
    assert not outside
