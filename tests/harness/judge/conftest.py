import pytest

from harness.judge import history as storage
from tests.support import histories
from tests.support.histories import Observed, judged_again


def outcome(findings):
    findings.counts.flush_checked()
    violations = [(it.check.name, it.message, it.hand, it.move) for it in findings.violations]
    return violations, findings.excused, findings.refusals, findings.requests, findings.doubts


@pytest.fixture
def private_cache():
    """The judge touches no file, and a folder for each test would be a good part of their time."""


@pytest.fixture(autouse=True)
def every_history_is_judged_again(monkeypatch):
    """Whatever a test writes must give the same findings when stored, whole or cut in the middle of hands."""
    written, begin = [], Observed.__init__

    def begin_and_keep(self, *arguments, **named):
        begin(self, *arguments, **named)
        if named.get("every_segment", True):
            written.append(self)

    # The test's own patches stay in force, since they may change what the judge finds.
    with pytest.MonkeyPatch.context() as keeping:
        keeping.setattr(histories.Observed, "__init__", begin_and_keep)
        yield
    for live in written:
        whole = judged_again(live.stored())
        assert outcome(whole) == outcome(live)
        assert whole.counts.meter.counts == live.counts.meter.counts
    for live in written:
        # A short history is cut as often as it can be, and a long one every dozen moves or so.
        monkeypatch.setattr(storage, "LARGEST_SEGMENT_BYTES", 0 if len(live.observations) < 150 else 50_000)
        cut = Observed()
        cut.judge.setup = live.judge.setup
        for observation in live.observations:
            cut.recorder.observe(observation)
        assert outcome(judged_again(cut.stored())) == outcome(live)
