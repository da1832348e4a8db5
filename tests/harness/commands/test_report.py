import pytest

from harness.commands import main
from tests.support import cli
from tests.support.browser import chromium
from tests.support.reports import run_folder, summary


def test_a_real_failing_run_opens_in_a_browser_and_is_rebuilt_the_same(tmp_path):
    run = cli.run(tmp_path, "--defect", "wrong-score", "--hands", "4")
    assert run.code == 1, run
    report = run.out / "report.html"
    with chromium() as visit:
        tab = visit(report.as_uri(), width=390)
        assert tab.page.locator("h1").inner_text() == "FAIL smoke"
        assert tab.page.locator("header li").all_inner_texts() == run.summary["reasons"]
        exhibit = tab.page.locator(".exhibit").first
        assert exhibit.locator(".lanes .cards b:visible").count() > 0 == exhibit.locator(".hands").count()
        assert tab.page.locator(".chart svg:visible").count() == 8
        assert "create_room" in tab.page.locator("#other-operations figcaption b").all_text_contents()
        assert "server" in tab.page.locator(".chart", has_text="Memory").inner_text()
        assert run.summary["command"] in tab.text
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 390
        assert (tab.errors, tab.requests) == ([], [report.as_uri()])
    first = report.read_text()
    report.unlink()
    assert main(["report", str(run.out / "summary.json")]) == 0
    assert report.read_text() == first


@pytest.mark.parametrize(
    ("stored", "shown"),
    [("pass", "DID NOT END"), ("inconclusive", "DID NOT END"), ("fail", "FAIL, DID NOT END")],
)
def test_a_killed_run_says_that_it_did_not_end(tmp_path, capsys, stored, shown):
    run_folder(tmp_path, summary(complete=False, verdict=stored))
    timeline = tmp_path / "timeline.jsonl"
    timeline.write_bytes(timeline.read_bytes()[:-40])
    assert main(["report", f"{tmp_path}/"]) == 0
    assert capsys.readouterr().out.startswith(shown)
    assert "<svg" in (tmp_path / "report.html").read_text()
    for name in ("report.html", "summary.md"):
        text = (tmp_path / name).read_text()
        assert shown in text and "This run did not end" in text and "PASS" not in text
    assert not (tmp_path / "summary.json").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "holds no run"), ("{", "cannot be read"), ('{"format": 2}', "newer release")],
)
def test_a_folder_that_cannot_be_read_gets_one_line(tmp_path, capsys, content, cause):
    if content:
        (tmp_path / "summary.json").write_text(content)
    assert main(["report", str(tmp_path)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "report.html").exists()
