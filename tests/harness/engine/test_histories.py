"""What an engine stores of a table is enough to judge it again, and holds no secret."""

import gzip
from collections import defaultdict
from types import SimpleNamespace

import pytest

from harness.base.meter import Family, Meter
from harness.formats.messages import encode
from harness.judge.findings import Counts
from harness.judge.history import judge_again
from harness.standin.defects import PLANTED
from tests.support.virtual_engine import scenario, virtual_engine

BUSY = scenario(
    seats=2,
    think=(0.05, 0.1),
    behaviours=dict.fromkeys(("blip", "network-change", "illegal-action", "outsider", "lock-room"), 40),
    lobby_watchers=1,
    visitors=1,
)


def play_through_a_kill(engine):
    engine.play(1)
    engine.deploy("kill", hold=0.5)
    engine.play(3)
    engine.finish()


def stored(engine):
    files = defaultdict(bytes)
    for part in engine.gathered("histories"):
        files[part.file] += gzip.decompress(part.data)
    return files


def judged_again(files):
    """Returns the counts, the violations that the histories record, and those that are found again."""
    counts, recorded, found = Counts(Meter()), [], []
    listener = SimpleNamespace(on_violation=found.append, on_request=lambda request: None)
    for text in files.values():
        for header, _ in judge_again(text.splitlines(), counts, listener):
            recorded += [(it.check, it.message) for it in header.found]
    counts.flush_checked()
    return counts.meter, recorded, [(it.check.name, it.message) for it in found]


@pytest.mark.parametrize("defect", ["wrong-score", "lose-action", "skip-view", "accept-illegal"])
def test_a_stored_history_gives_the_live_findings_again(defect):
    with virtual_engine(BUSY, parts=PLANTED[defect]) as engine:
        play_through_a_kill(engine)
        meter, recorded, found = judged_again(stored(engine))
        assert found == recorded != []
        assert meter.labels(Family.VIOLATIONS) == engine.violations
        assert {evidence.history for evidence in engine.gathered("evidence")} == set(stored(engine))


def test_a_table_that_broke_no_check_stores_nothing():
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(1)
        engine.finish_cleanly()
        assert stored(engine) == {}


def test_whole_histories_run_the_same_checks_and_grant_the_same_excuses_again():
    with virtual_engine(BUSY, every_history=True) as engine:
        play_through_a_kill(engine)
        meter, _, found = judged_again(stored(engine))
        assert found == []
        for family in (Family.CHECKED, Family.EXCUSED, Family.PROVOKED):
            assert meter.labels(family) == engine.meter.labels(family) != {}


def test_no_history_or_report_holds_a_cookie_or_a_connection_token():
    cookies, tokens = set(), set()

    async def note_secrets(request, handler):
        cookies.update(request.cookies.values())
        tokens.update(request.query.getall("id", []))
        return await handler(request)

    with virtual_engine(BUSY, intercept=note_secrets, every_history=True) as engine:
        engine.play(1)
        # An unplanned restart makes resumes fail, and the words of those failures become evidence.
        engine.server.kill()
        engine.play(0.5)
        engine.server.start()
        play_through_a_kill(engine)
        written = b"".join([*stored(engine).values(), *map(encode, engine.reports)]).decode()
        assert cookies and tokens and engine.gathered("evidence")
        assert [secret for secret in cookies | tokens if secret in written] == []
