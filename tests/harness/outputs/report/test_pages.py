import html
import json
import re

import pytest
from markdown_it import MarkdownIt

from botclients.games import game_named
from harness.formats.evidence import Message
from harness.formats.summary import (
    Actions,
    DeployRecord,
    Latency,
    RefusalExample,
    Tables,
    ThresholdResult,
)
from harness.outputs.files import write_outputs
from harness.outputs.report import pages
from harness.outputs.report.timeline import condense
from tests.support.browser import chromium
from tests.support.reports import MARKUP, dealt_view, evidence, run_folder, summary, tick


def words(page):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", page, flags=re.S)).split())


def both(run, ticks=()):
    points = condense(ticks)
    return words(pages.report_html(run, points, [])), pages.summary_markdown(run)


def cards(page):
    return re.findall(r"<b(?: class=\"red\")?>(\w+[♠♣♦♥])</b>", page)


def marked_up(text):
    return summary(
        verdict="fail",
        scenario=text,
        target=text,
        command=f"``` {text}",
        reasons=[text],
        warnings=[text],
        actions=Actions(refused={"unexplained": {text: 3}}),
        refusal_examples=[RefusalExample("unexplained", text, text)],
        violations={text: 1},
        thresholds=[ThresholdResult(text, "fail", text)],
        deploys=[DeployRecord(kind=text, at_s=2, happened=True, exit=text, version_after=text)],
        tables=Tables(losses=[text]),
        behaviours={text: 1},
        drift={text: 1},
        settings={text: text, "defect": text},
        versions={"server": text},
    )


def test_markup_stays_text_in_the_browser(tmp_path):
    found = evidence(check=MARKUP, message=MARKUP, seen=MARKUP, messages=[Message(0, 0, MARKUP, MARKUP)])
    run = marked_up(MARKUP)
    assert write_outputs(run_folder(tmp_path, run, evidence=[found]), run) == []
    with chromium() as visit:
        tab = visit((tmp_path / "report.html").as_uri())
        assert (tab.page.locator("img, a").count(), tab.page.locator("script").count()) == (0, 1)
        assert MARKUP in tab.page.title()
        assert tab.page.locator("#refusals td").all_text_contents() == ["unexplained", MARKUP, "3", MARKUP]
        assert tab.page.locator(".exhibit pre").first.text_content() == MARKUP
        assert tab.page.locator("#drift li").all_text_contents() == [f"{MARKUP} 1"]
        assert (tab.errors, len(tab.requests)) == ([], 1)


@pytest.mark.parametrize(
    "text", [MARKUP, "# a", "1. b", "- c", "---", "a\\", "~~d~~ _e_", "<http://f>", "g\n# h"]
)
def test_markup_stays_text_in_the_markdown(text):
    def parsed(text):
        blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(both(marked_up(text))[1])
        return [token for block in blocks for token in [block, *(block.children or [])]]

    tokens = parsed(text)
    assert [it.type for it in tokens] == [it.type for it in parsed("plain")]
    assert sum(it.type == "text" and it.content == text.replace("\n", "\\n") for it in tokens) >= 5


def test_the_verdict_and_its_reasons_come_first():
    page, brief = both(summary(verdict="fail", reasons=["check referee broke once"]))
    assert page.startswith("FAIL: steady · rooms-harness FAIL steady check referee broke once")
    assert brief.startswith("## FAIL: steady\n\n- check referee broke once\n")


def test_a_promised_check_that_never_ran_is_listed_before_those_that_held():
    page, brief = both(summary(checked={"referee": 1200}, promised=["referee", "takeover"]))
    assert 0 < page.index("takeover promised, never ran 0") < page.index("referee held 1,200")
    assert "| takeover | promised, never ran | 0 | 0 |" in brief


def test_stalls_and_faults_stand_beside_the_percentiles():
    run = summary(
        tables=Tables(open_s=200, stalled_s=50),
        latency_calm_ms={"act": Latency(9, 2, 2, 2, 2)},
        latency_around_fault_ms={"act": Latency(1, 1900, 1900, 1900, 1900)},
    )
    for text in both(run):
        assert "50.0 s of 200 s of table-time (25.0%)" in text
        assert re.search(r"around a deploy\W+1\W+1,900.0", text)


@pytest.mark.parametrize("where", ["seen", "message"])
def test_a_view_is_drawn_as_cards(where):
    view = dealt_view(2)
    sent = [
        Message(0, 2, "received", f"View {json.dumps(['room', view])}"),
        Message(0, 1, "received", "View ["),
    ]
    found = evidence(seen={"hand": view["hand"]}) if where == "seen" else evidence(messages=sent)
    labels = [card.label for card in game_named("tien-len").cards_in(view)["hand"]]
    assert len(labels) == 13
    assert cards(pages.report_html(summary(), [], [found])) == labels


@pytest.mark.parametrize(
    "odd",
    [
        {"replay": {"seed": "x", "actions": 3}},
        {"game": "chess", "check": "of a newer release"},
        {"seen": {"hand": [None, 99]}, "move": -4},
    ],
)
def test_odd_evidence_is_still_shown(odd):
    assert "it went wrong" in pages.report_html(summary(), [], [evidence(message="it went wrong", **odd)])


def test_a_deploy_is_marked_on_every_chart_and_shaded_until_recovery():
    deploys = [DeployRecord(kind="kill", at_s=3.5, happened=True), DeployRecord(kind="freeze", at_s=8)]
    points = condense(tick(at, around_fault=at in (4, 5, 6)) for at in range(1, 11))
    page = pages.report_html(summary(deploys=deploys), points, [])
    drawn = page.count("<svg")
    assert drawn >= 5
    assert (page.count(">kill</text>"), page.count('"mark deploy band"')) == (drawn, drawn)
    assert ">freeze</text>" not in page and "did not happen" in page


def test_a_long_run_makes_a_small_report():
    page = pages.report_html(summary(), condense(tick(at) for at in range(1, 20_000)), [])
    assert len(page) < 300_000
    assert "Each point merges about 128 seconds" in page


def test_a_page_that_fails_costs_neither_the_summary_nor_the_other_files(tmp_path, monkeypatch):
    def broken(*_):
        raise OSError("odd data")

    monkeypatch.setattr(pages, "run_charts", broken)
    folder = run_folder(tmp_path, summary())
    assert write_outputs(folder, summary()) == ["report.html"]
    assert folder.read_summary() == summary()
    assert (tmp_path / "summary.md").read_text().startswith("## PASS")
    assert "logs/report.log" in (tmp_path / "report.html").read_text()
    assert "odd data" in (tmp_path / "logs/report.log").read_text()
