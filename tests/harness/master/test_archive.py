import pytest

from harness.formats.folder import RunFolder
from harness.formats.messages import HistoryPart
from harness.master import archive as module
from harness.master.archive import Archive
from tests.support.reports import evidence


@pytest.mark.parametrize(
    ("every_history", "kept", "warns"), [(False, b"aabb!", True), (True, b"aabbcd!", False)]
)
def test_beyond_the_limit_only_histories_with_evidence_are_kept(
    tmp_path, monkeypatch, every_history, kept, warns
):
    monkeypatch.setattr(module, "MOST_BYTES_OF_FAILED_HISTORIES", 4)
    warnings = []
    archive = Archive(RunFolder(tmp_path), every_history, warnings.append)
    for data in (b"aa", b"bb", b"c", b"d", b"!"):
        archive.add_history(HistoryPart("history/table-3-0.jsonl.gz", data, has_evidence=data == b"!"))
    assert ((tmp_path / "history/table-3-0.jsonl.gz").read_bytes(), bool(warnings)) == (kept, warns)


def test_a_history_with_a_bad_name_is_dropped_with_a_warning(tmp_path):
    warnings = []
    Archive(RunFolder(tmp_path), False, warnings.append).add_history(HistoryPart("summary.json", b"x", True))
    assert (len(warnings), list(tmp_path.iterdir())) == (1, [])


def test_five_evidence_files_are_kept_for_a_check_and_a_kept_one_can_be_replaced(tmp_path):
    folder = RunFolder(tmp_path)
    archive = Archive(folder, False, print)
    for number in range(7):
        archive.add_evidence(evidence(id=f"referee-0-{number}"))
    archive.add_evidence(evidence(id="referee-0-0", message="with its replay"))
    assert [it.message for it in folder.read_evidence()] == ["with its replay", *["wrong"] * 4]
