"""The system's Chromium, headless. It lets no request leave this machine, and notes those that tried."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, sync_playwright


@dataclass
class Tab:
    page: Page
    errors: list = field(default_factory=list)
    requests: list = field(default_factory=list)

    @property
    def outside_requests(self):
        return [url for url in self.requests if _is_outside(url)]

    @property
    def text(self):
        """Folded sections too."""
        return self.page.locator("body").text_content()


def _is_outside(url):
    return urlsplit(url).hostname not in (None, "127.0.0.1")


@contextmanager
def chromium():
    """Yields a function that opens a URL in a new Tab. Playwright owns the thread's event loop meanwhile."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        no_look_ups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[no_look_ups])

        def visit(url, width=1200):
            tab = Tab(browser.new_page(viewport={"width": width, "height": 800}))
            tab.page.set_default_timeout(60_000)
            tab.page.on("console", lambda it: it.type == "error" and tab.errors.append(it.text))
            tab.page.on("pageerror", lambda it: tab.errors.append(str(it)))
            tab.page.on("request", lambda it: tab.requests.append(it.url))
            tab.page.route(_is_outside, lambda route: route.abort())
            tab.page.goto(url)
            return tab

        try:
            yield visit
        finally:
            browser.close()
