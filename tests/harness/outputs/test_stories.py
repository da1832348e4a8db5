"""From what an engine saw to what each output says of the cause."""

import json
import shlex
from xml.etree import ElementTree

import msgspec
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from harness.commands.parser import SCRIPT_RUN_FLAGS
from harness.commands.replays import show_replay
from harness.config.settings import SERVER_FLAGS, read_settings
from harness.formats import story
from harness.formats.causes import Cause
from harness.formats.evidence import LogLines
from harness.formats.folder import RunFolder
from harness.formats.messages import Batch
from harness.judge import CHECKS
from harness.master.archive import Archive
from harness.outputs.closing import print_summary
from harness.outputs.files import write_outputs
from harness.outputs.report.exhibits import exhibit
from harness.outputs.story.choosing import ABOUT_THE_CARDS, ABOUT_THE_VIEWS
from harness.standin.defects import PLANTED
from harness.verdict.causes import CauseTally
from tests.support.browser import chromium
from tests.support.reports import MARKUP, evidence, run_folder, summary
from tests.support.virtual_engine import scenario, virtual_engine

FLAGS = {"target": "localhost:4720", "deploy": ["command:'restart it' $now"], "tables": "3"}


def played(path, defect, seconds):
    """A run with blips, in a folder of its own. Returns the folder and the summary."""
    folder, tally = RunFolder.claim(path, "blips"), CauseTally()
    archive = Archive(folder, False, print)
    blips = scenario(think=(0.1, 0.2), behaviours={"blip": 30})
    with virtual_engine(blips, parts=PLANTED[defect]) as engine:
        engine.play(seconds)
    for number, batch in enumerate(engine.all(Batch)):
        tally.add(batch.broke, batch.held)
        for it in batch.evidence:
            archive.add_evidence(it, number / 4)
    run = summary(verdict="fail", violations=engine.violations, evidence=[*archive.violations.values()])
    run.causes, run.repro_flags = archive.causes(run.violations, tally), read_settings(FLAGS).repro_flags()
    assert write_outputs(folder, run) == []
    return folder, run


@pytest.fixture(scope="module")
def dropped(tmp_path_factory):
    return played(tmp_path_factory.mktemp("runs") / "it's a run", "call-dies-with-socket", 50)


def terminal(run, folder):
    console = Console(width=60)
    with console.capture() as output:
        print_summary(console, run, str(folder.path))
    return output.get()


def test_the_terminal_the_brief_and_junit_give_the_circumstance_the_evidence_and_the_repro(dropped):
    folder, run = dropped
    ((check, times),) = run.violations.items()
    (case,) = ElementTree.parse(folder.path / "junit.xml").iterfind(f".//testcase[@name='{check}']")
    tokens = MarkdownIt().parse((folder.path / "summary.md").read_text())
    brief = "\n".join(it.content for token in tokens for it in token.children or [token])
    file = folder.path / f"evidence/{check}-0-1.json"
    for text in (terminal(run, folder), brief, case.find("failure").text):
        assert f"{times} of {times} came within 20 ms of a blip; " in text and " other actions did" in text
        assert "the harness cuts the socket of seat" in text and run.causes[0].time in text
        assert f"Evidence: {file}\n" in text and file.is_file()
        command = text.partition("Repro: ")[2].splitlines()[0]
        assert shlex.split(command) == [
            *("rooms-harness", "repro", str(file)),
            *("--target", FLAGS["target"], "--deploy", FLAGS["deploy"][0]),
        ]
    assert 0 < float(case.get("time")) < 50
    assert set(SERVER_FLAGS) <= set(SCRIPT_RUN_FLAGS)


def test_blips_are_not_blamed_for_a_fault_that_comes_regardless_of_them(tmp_path):
    _, run = played(tmp_path, "refuse-legal", 40)
    assert run.violations["refusal-explained"] > 20
    assert [(it.times, it.shared) for it in run.causes] == [(run.violations["refusal-explained"], [])]
    # The engine goes on giving evidence after its first five.
    assert max(int(it.file.removesuffix(".json").rpartition("-")[2]) for it in run.evidence) > 20


def test_replay_shows_the_stretch_around_the_violation_and_the_whole_on_request(dropped, capsys):
    file = dropped[0].path / dropped[1].causes[0].files[2]
    assert show_replay(file) == 1
    stretch = capsys.readouterr().out
    before, _, after = stretch.partition(">>   0.000 s  call-survives-drop breaks\n")
    assert "the harness cuts the socket" in before and "more with --all" in before
    assert any(suit in before for suit in "♠♣♦♥") and after.lstrip().startswith("+0.")
    assert show_replay(file, whole=True) == 1
    whole = capsys.readouterr().out
    assert "calls create_room" in whole and "calls create_room" not in stretch


def test_a_damaged_story_gets_one_line(dropped, tmp_path, capsys):
    stored = json.loads((dropped[0].path / dropped[1].causes[0].files[0]).read_text())
    stored["story"]["events"][0]["at_s"] = "soon"
    (tmp_path / "bad.json").write_text(json.dumps(stored))
    assert show_replay(tmp_path / "bad.json") == 2
    assert "story.events[0].at_s" in capsys.readouterr().err


def test_the_deal_is_drawn_only_when_it_matters(dropped):
    assert CHECKS.keys() >= ABOUT_THE_CARDS | ABOUT_THE_VIEWS
    found = next(it for it in dropped[0].read_evidence() if it.replay)
    assert not exhibit(found, False).steps
    assert exhibit(msgspec.structs.replace(found, check="same-deal"), False).steps


def marked_up_run(path):
    events = [
        story.Called(
            at_s=-2, who=0, name=MARKUP, arguments=[MARKUP], outcome=story.Outcome.FAILED, words=MARKUP
        ),
        story.Acted(at_s=-1, who=7, hand=1, action={MARKUP: 1}, outcome=story.Outcome.REFUSED, code=MARKUP),
        story.Pushed(at_s=0, who=0, connection=1, name="x" * 300, words=MARKUP),
    ]
    told = story.Story(people=[story.Person("p", "player", 0)], events=events)
    found = evidence(story=told, server_log=LogLines([MARKUP, "```", "y" * 400]))
    cause = Cause(
        check="referee", times=1, files=["evidence/referee-0-1.json"], message=MARKUP, has_story=True
    )
    cause.server_log = cause.lead_up = ["```", MARKUP, "\x1b[2J\n# a"]
    run = summary(violations={"referee": 1}, causes=[cause], repro_flags=["--target", MARKUP])
    folder = run_folder(path, run, evidence=[found])
    assert write_outputs(folder, run) == []
    return folder, run


def test_the_servers_words_in_a_cause_stay_text(tmp_path):
    folder, run = marked_up_run(tmp_path)
    tokens = MarkdownIt().parse((tmp_path / "summary.md").read_text())
    assert sum(it.content.count(MARKUP) for it in tokens if it.type == "fence") == 3
    assert not {it.type for token in tokens for it in token.children or []} & {"html_inline", "image"}
    assert (
        MARKUP in ElementTree.parse(tmp_path / "junit.xml").find(".//testcase[@name='referee']/failure").text
    )
    assert "\x1b" not in terminal(run, folder)


@pytest.mark.slow
def test_the_lanes_in_a_browser_at_desktop_and_phone_width(dropped, tmp_path):
    marked_up_run(tmp_path)
    with chromium() as visit:
        for width in (1200, 360):
            tab = visit((dropped[0].path / "report.html").as_uri(), width)
            lanes = tab.page.locator(".lanes").first
            titles = lanes.locator("th.lane")
            assert titles.all_text_contents() == ["server", "seat 0", "seat 1", "seat 2", "seat 3"]
            cut = lanes.locator("tr", has_text="the harness cuts the socket").last
            title = titles.nth(1 + int(cut.text_content()[-1])).bounding_box()
            dot = cut.locator(".dot.down i").bounding_box()
            assert title["x"] < dot["x"] < dot["x"] + dot["width"] < title["x"] + title["width"]
            assert lanes.locator("tr.bad").inner_text().split()[-2:] == ["call-survives-drop", "breaks"]
            assert lanes.locator("td:last-child").first.bounding_box()["width"] > 0.4 * width
            opening = tab.page.get_by_text("calls create_room").first
            tab.page.get_by_text("The whole story").first.click()
            assert opening.is_visible()
            hostile = visit((tmp_path / "report.html").as_uri(), width)
            assert hostile.page.locator("#violations :is(img, script, a)").count() == 0
            assert hostile.page.locator(".log span").first.text_content() == MARKUP
            for it in (tab, hostile):
                assert it.page.evaluate("document.documentElement.scrollWidth") <= width
                assert (it.errors, len(it.requests)) == ([], 1)
