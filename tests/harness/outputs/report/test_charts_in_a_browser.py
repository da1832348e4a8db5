from datetime import datetime
from itertools import combinations

import pytest

from harness.formats.summary import DeployRecord
from harness.outputs.report.charts import Limit, Mark, line_chart
from harness.outputs.report.pages import report_html
from harness.outputs.report.timeline import condense
from tests.support.browser import chromium
from tests.support.reports import MARKUP, histogram, summary, tick

BOXES = """charts => charts.map(chart => [...chart.querySelectorAll("svg text")].map(it => {
    const [box, whole] = [it.getBoundingClientRect(), chart.getBoundingClientRect()];
    const inside = box.left >= whole.left && box.right <= whole.right;
    return [it.textContent, box.left, box.right, box.top + 1, box.bottom - 1, inside];
}))"""


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    deploys = [DeployRecord(kind="graceful", at_s=at, happened=True) for at in (20, 20.5, 21, 22, 23, 59, 60)]
    ticks = [
        tick(at, act=histogram(at / 1000), others={MARKUP: histogram(0.25)}, violations=at == 21)
        for at in range(1, 61)
    ]
    began = datetime.fromisoformat("2027-03-01T10:00:00.5Z").timestamp()
    page = report_html(summary(deploys=deploys, started_unix_s=began), condense(ticks), [])
    steps = [10_000, 50_000, 51_000, 52_000, 100_000]
    crowded = line_chart(
        "Crowded",
        steps,
        {MARKUP: [1, 2, 3, 4, 250]},
        x_label="tables",
        y_label="ms",
        x_ticks=steps,
        marks=[Mark(10_000, "held"), Mark(11_000, "broke")],
        limits=[Limit(270, "act.p99<270ms"), Limit(275, "act.max<275ms")],
    )
    path = tmp_path_factory.mktemp("charts") / "report.html"
    path.write_text(page.replace("</main>", f"{crowded}</main>"))
    with chromium() as visit:
        tab = visit(path.as_uri())
        tab.page.locator("#other-operations summary").click()
        yield tab
        assert (tab.errors, len(tab.requests)) == ([], 1)


@pytest.fixture(params=[1200, 360], ids=["desktop", "phone"])
def page(tab, request):
    tab.page.set_viewport_size({"width": request.param, "height": 800})
    return tab.page


def test_pointing_at_a_chart_shows_its_values_and_the_time(page):
    chart = page.locator(".chart", has_text="Act round trip")
    page.mouse.move(0, 0)
    assert not chart.locator(".tip").is_visible()
    chart.locator(".mark.deploy rect").first.hover(force=True)
    lines = chart.locator(".tip li").all_inner_texts()
    assert lines[0].startswith("10:00:20.5 UTC")
    assert lines[1:] == ["20.0 s into the run", "p50: 20", "p95: 20", "p99: 20", "graceful", "violations"]
    tip, drawing = chart.locator(".tip").bounding_box(), chart.locator("svg").bounding_box()
    assert tip["y"] + tip["height"] <= drawing["y"] + 1
    chart.press("ArrowRight")
    assert "p50: 21" in chart.locator(".tip").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    chart.blur()


def test_any_operation_has_a_chart_and_its_name_stays_text(page):
    other = page.locator("#other-operations .chart")
    other.locator("svg").hover()
    assert other.locator("figcaption b").text_content() == MARKUP
    assert "p99: 250" in other.locator(".tip").inner_text()
    crowded = page.locator(".chart", has_text="Crowded")
    crowded.locator("circle").last.hover(force=True)
    assert crowded.locator(".tip li").all_text_contents() == ["100,000 tables", f"{MARKUP}: 250"]
    assert page.locator("img").count() == 0


def test_no_labels_collide_or_are_cut_off(page):
    charts = page.locator(".chart").evaluate_all(BOXES)
    assert {"graceful", "held", "broke", "act.p99<270ms", "act.max<275ms"} <= {
        it[0] for c in charts for it in c
    }
    for labels in charts:
        assert [it[0] for it in labels if not it[5]] == []
        for (one, left, right, top, bottom, _), (other, *box) in combinations(labels, 2):
            assert right <= box[0] or box[1] <= left or bottom <= box[2] or box[3] <= top, (one, other)
