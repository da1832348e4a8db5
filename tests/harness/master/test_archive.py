import pytest

from harness.formats.causes import Occasion, Situation
from harness.formats.folder import RunFolder
from harness.formats.messages import HistoryPart
from harness.master import archive as module
from harness.master.archive import Archive
from tests.support.reports import evidence


@pytest.mark.parametrize(
    ("every_history", "kept", "warns"), [(False, b"aabb!", True), (True, b"aabbcd!!", False)]
)
def test_beyond_the_limit_only_histories_with_evidence_are_kept(
    tmp_path, monkeypatch, every_history, kept, warns
):
    monkeypatch.setattr(module, "MOST_BYTES_OF_FAILED_HISTORIES", 4)
    warnings = []
    archive = Archive(RunFolder(tmp_path), every_history, warnings.append)
    archive.add_evidence(evidence(history="history/table-3-0.jsonl.gz"), 0)
    for data in (b"aa", b"bb", b"c", b"d", b"!", b"!"):
        archive.add_history(HistoryPart("history/table-3-0.jsonl.gz", data, has_evidence=data == b"!"))
    assert ((tmp_path / "history/table-3-0.jsonl.gz").read_bytes(), bool(warnings)) == (kept, warns)


def test_a_history_with_a_bad_name_is_dropped_with_a_warning(tmp_path):
    warnings = []
    Archive(RunFolder(tmp_path), False, warnings.append).add_history(HistoryPart("summary.json", b"x", True))
    assert (len(warnings), list(tmp_path.iterdir())) == (1, [])


def test_a_long_run_keeps_its_first_evidence_and_its_latest_and_a_kept_one_can_be_replaced(tmp_path):
    folder = RunFolder(tmp_path)
    archive = Archive(folder, False, print)

    def add(number, **fields):
        archive.add_evidence(
            evidence(id=f"referee-0-{number:03}", time=f"{number:03}", **fields), 10 * number
        )

    for number in range(100):
        add(number, situation=Situation(Occasion.CALL, "join" if number == 50 else "start"))
    add(0, message="with its replay")
    add(20, message="replaced long ago", situation=Situation(Occasion.CALL, "start"))
    kept = folder.read_evidence()
    assert [int(it.time) for it in kept] == [0, 1, 2, 3, 4, 50, 94, 96, 98]
    assert [it.message for it in kept] == ["with its replay", *["wrong"] * 8]
    assert sorted(it.file for it in archive.violations.values()) == [f"evidence/{it.id}.json" for it in kept]
