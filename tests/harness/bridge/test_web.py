import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import pytest

from tests.support import cli
from tests.support.browser import chromium
from tests.support.reports import MARKUP

# The stand-in sends no markup, so it is put where an engine's batch would leave it.
PLANT = f"""
from harness.formats.messages import SeatRow, TableRow
from harness.base.meter import Family
from harness.verdict.tally import Tally

add = Tally.add

def add_with_markup(self, engine, batch):
    text = {MARKUP!r}
    batch.meter.count(Family.UNEXPLAINED, text[-60:])
    batch.refusal_examples.append(("unexplained", text[-60:], text))
    if batch.open_tables:
        batch.open_tables.append(TableRow("~", text, 1, 2, [SeatRow(text, None, False)], 0.5))
    add(self, engine, batch)

Tally.add = add_with_markup
"""


def cells(tab, name, awaited):
    tab.page.get_by_role("tab", name=name).click()
    row = tab.page.locator("tbody tr", has_text=awaited).first
    row.wait_for()
    return row.locator("td").all_text_contents()


def test_the_page_shows_tables_refusals_checks_and_a_live_report_with_markup_as_text(tmp_path):
    scenario, port = cli.locustfile(tmp_path, "tables=2, duration=170, think=(0.1, 0.2)"), cli.free_port()
    scenario.write_text(scenario.read_text() + PLANT)
    with chromium() as visit, cli.running(tmp_path, scenario, "--web", "--web-port", port) as run:
        run.await_play()
        tab = visit(f"http://127.0.0.1:{port}/")
        code, _, _, _, connected, seats, _ = cells(tab, "Open tables", "playing")
        assert (code.isdigit(), connected, seats.count("Bot")) == (True, "4 of 4", 4)
        assert cells(tab, "Open tables", "onerror") == [
            "~",
            MARKUP,
            "1",
            "2",
            "0 of 1",
            f"{MARKUP} (away)",
            "0.5",
        ]
        cause, code, _, words = cells(tab, "Refusals", "onerror")
        assert (cause, code, words) == ("unexplained", MARKUP[-60:], MARKUP)
        assert tab.page.locator("table img, table script, table a").count() == 0
        _, outcome, ran, broke, _ = cells(tab, "Checks", "view-order")
        assert (outcome, int(ran) > 0, broke) == ("held so far", True, "0")
        cells(tab, "Failures", "unexplained refusal")
        assert tab.page.locator("table img, table script, table a").count() == 0

        link = tab.page.get_by_role("link", name="Live report")
        report = visit(link.evaluate("link => link.href"))
        assert report.page.locator("h1").inner_text() == "STILL RUNNING custom"
        assert MARKUP in report.text and report.page.locator(".chart svg:visible").count() == 8
        for it in (tab, report):
            assert (it.errors, it.outside_requests) == ([], [])
            it.page.close()
        run.process.terminate()
        run.finish()


@contextmanager
def plain_locust(tmp_path, scenario):
    port = cli.free_port()
    with (tmp_path / "log").open("w") as log:
        command = [sys.executable, "-m", "locust", "-f", scenario, "--web-port", str(port)]
        with subprocess.Popen(
            command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as locust:
            try:
                yield cli.wait_for(lambda: answering(f"http://127.0.0.1:{port}/"))
            finally:
                locust.terminate()


def answering(url):
    with suppress(OSError), urlopen(url, timeout=30):
        return url


@pytest.mark.slow
def test_plain_locust_starts_stops_and_starts_again_from_its_form(tmp_path):
    def start(think):
        tab.page.get_by_text("Custom parameters").click()
        tab.page.locator("input[name=think]").fill(think)
        tab.page.get_by_role("button", name="Start").click()

    scenario = cli.locustfile(tmp_path, "tables=2, hands=4")
    with chromium() as visit, plain_locust(tmp_path, scenario) as url:
        tab = visit(url)
        assert "No run has started" in visit(f"{url}live-report").text
        start(think="2s")
        cells(tab, "Open tables", "playing")
        tab.page.get_by_role("button", name="Stop").click()
        tab.page.get_by_role("button", name="New").click()
        assert visit(f"{url}live-report").page.locator("h1").inner_text() == "INCONCLUSIVE custom"
        start(think="0")
        cli.wait_for(lambda: len(list(tmp_path.glob("runs/*/report.html"))) == 2)
        tab.page.get_by_role("button", name="New").wait_for()
        assert visit(f"{url}live-report").page.locator("h1").inner_text() == "PASS custom"
        assert (tab.errors, tab.outside_requests) == ([], [])
