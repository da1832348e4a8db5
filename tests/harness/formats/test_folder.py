import pytest

from harness.base.errors import CannotStart
from harness.formats import folder as module
from harness.formats.folder import RunFolder
from harness.formats.summary import Ground, Reason, Summary
from harness.formats.timeline import Tick


def test_a_folder_that_holds_a_run_is_never_claimed_again(tmp_path):
    RunFolder.claim(tmp_path, "smoke")
    with pytest.raises(CannotStart, match="already holds a run"):
        RunFolder.claim(tmp_path, "smoke")


def test_runs_in_the_same_second_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = {RunFolder.claim(None, "../a b").path for _ in range(3)}
    assert len(paths) == 3
    assert {path.parent for path in paths} == {tmp_path / "runs"}


def test_a_killed_run_is_read_from_its_checkpoint_and_whole_lines(tmp_path):
    folder = RunFolder.claim(tmp_path, "smoke")
    folder.write_summary(Summary(scenario="smoke", seed=7, target="t"), final=False)
    folder.append_tick(Tick(at_s=1, seconds=1, accepted=5))
    with (tmp_path / "timeline.jsonl").open("a") as timeline:
        timeline.write('{"at_s": 2, "sec')
    assert folder.read_summary().seed == 7
    assert [tick.accepted for tick in folder.read_timeline()] == [5]


def test_a_newer_format_is_refused_by_its_number(tmp_path):
    (tmp_path / "summary.json").write_text('{"format": 2}')
    with pytest.raises(CannotStart, match="format 2"):
        RunFolder(tmp_path).read_summary()


def test_an_endless_timeline_stays_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "TIMELINE_TICKS", 10)
    folder = RunFolder.claim(tmp_path, "canary")
    for second in range(95):
        folder.append_tick(Tick(at_s=second, seconds=1))
    assert [tick.at_s for tick in folder.read_timeline()] == list(range(80, 95))


@pytest.mark.parametrize(
    ("sentence", "ground", "fails"),
    [
        ("check referee broke once: wrong", Ground.CHECK, True),
        ("threshold act.p95<1s broke: act.p95 was 2.00 s", Ground.THRESHOLD, True),
        ("threshold act.p95<1s cannot be judged: it has 2 samples", Ground.THRESHOLD, False),
        ("checks that the scenario promises never ran: lobby", Ground.COVERAGE, False),
        ("the kill deploy at 3 s met no live hand", Ground.DEPLOY, False),
        ("2 tables were lost: gone", Ground.TABLES_LOST, False),
        ("the server disagrees with our referee (referee), but", Ground.RULES_VERSION, False),
        ("the results could not be written: No space left on device", Ground.GENERATOR, False),
        ("the run was cut short: the harness crashed: KeyError", Ground.CRASH, False),
        ("the run was cut short: it was interrupted", Ground.CUT_SHORT, False),
    ],
)
def test_an_old_summary_gets_typed_reasons_when_it_is_read(tmp_path, sentence, ground, fails):
    folder = RunFolder(tmp_path)
    old = {"format": 1, "scenario": "s", "seed": 1, "target": "t", "reasons": [sentence]}
    folder.write_json("summary.json", old)
    assert folder.read_summary().typed_reasons == [Reason(ground, sentence, fails)]


def test_stored_typed_reasons_are_not_derived_again(tmp_path):
    folder, typed = RunFolder(tmp_path), [Reason(Ground.SCENARIO, "check your strategy")]
    stored = Summary(scenario="s", seed=1, target="t", reasons=[typed[0].text], typed_reasons=typed)
    folder.write_summary(stored, final=True)
    assert folder.read_summary().typed_reasons == typed


@pytest.mark.parametrize(
    "name",
    ["summary.json", "history/../summary.json", "history/", "history/..", "history/a/b", "history/a\n"],
)
def test_a_history_needs_a_plain_name_under_its_folder(tmp_path, name):
    assert not RunFolder(tmp_path).append_history(name, b"x")
    assert list(tmp_path.iterdir()) == []
