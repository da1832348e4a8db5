"""However its views are damaged, a history gives the same with the short cuts as without them."""

import random
import re
from functools import cache

import msgspec
import pytest
from msgspec import Raw
from msgspec.structs import replace

from botclients.rooms import ContractMismatch, PushDecoder
from harness.base.meter import Family
from harness.judge import Judge
from harness.judge import judge as judging
from harness.judge import observations as seen
from harness.judge.checks import views
from harness.judge.copies import JudgedMove
from harness.judge.history import Recorder
from harness.judge.observations import Carrier, Role, ViewPushed
from harness.judge.state import Setup, TableState
from tests.support.histories import START, Findings, History
from tests.support.vectors import GAME

SHARING, APART = PushDecoder(GAME.view_type, share=True), PushDecoder(GAME.view_type)
EDITS = [
    (rb'"seat":\d,"hand"', b'"seat":1,"hand"'),
    (rb'"seat":\d,"hand":\[[\d,]*\]', b'"seat":null,"hand":[]'),
    (rb'"seats":\d', b'"seats":3'),
    (rb'"hand":\[\d+,', b'"hand":['),
    (rb'"hand":\[', b'"hand":[51],"hand":['),
    (rb'"hand":\[', b'"spare":[0,1,2,3,4],"hand":['),
    (rb'"moves":', b'"spare":[0,1,2,3,4],"moves":'),
    (rb'"turn":\d', b'"turn":0'),
    (rb'"type":"(pass|play)"', rb'"type":"\1","spare":7'),
    (rb'"type":"(pass|play)"', rb'"type":"\1","spare":null'),
    (rb'"type":"(pass|play)"', b'"type":"other"'),
    (rb'"type":"(pass|play)","seat":\d', rb'"type":"\1","seat":true'),
    (rb'\},\[\{"type.*\}\],', b"},[],"),
    (rb",\d+,(\w+)\]$", rb",3,\1]"),
    (rb",\d+,(\w+)\]$", rb",999,\1]"),
    (rb",\w+\]$", b",20001]"),
    (rb",\w+\]$", b",5]"),
]


@cache
def honest(seed):
    table = History(seed=seed, players=2 + seed % 3, every_segment=False)
    table.add("w", Role.WATCHER).add("p0", Role.SECOND_SCREEN)
    return table.play(8).observations if seed % 4 else table.finish().deal(2).play(2).observations


def damaged(observations, rng):
    observations = list(observations)
    for _ in range(rng.randint(1, 2)):
        shown = [place for place, it in enumerate(observations) if type(it) is ViewPushed]
        it = observations[place := rng.choice(shown)]
        match rng.choice(
            ["drop", "repeat", "delay", "misdeliver", "misnumber", "add", "stale", *["edit"] * 9]
        ):
            case "drop":
                del observations[place]
            case "repeat":
                observations.insert(place + rng.randint(1, 3), it)
            case "delay":
                observations.insert(place + rng.randint(1, 12), observations.pop(place))
            case "misdeliver":
                observations[place] = replace(it, raw=observations[shown[shown.index(place) - 1]].raw)
            case "misnumber":
                observations[place] = replace(it, hand=it.hand + 1)
            case "add":
                push = seen.Received(it.at, "p0", 1, Carrier.PUSH, "Hint", Raw(b"[[0,1,2,3,4]]"))
                observations.insert(place, push)
            case "stale":
                mine = [at for at in shown if at < place and observations[at].connection == it.connection]
                start = bytes(observations[mine[-1] if mine else place].raw).partition(b',"counts"')[0]
                end = b"".join(bytes(it.raw).partition(b',"counts"')[1:])
                observations[place] = replace(it, raw=Raw(start + end))
            case "edit":
                old, new = rng.choice(EDITS)
                whole_move = [at for at in shown if observations[at].at == it.at]
                for at in rng.choice([[place], whole_move, whole_move[1:]]):
                    raw = Raw(re.sub(old, new, bytes(observations[at].raw), count=1))
                    observations[at] = replace(observations[at], raw=raw)
    return observations


def judged(observations, decoder):
    found, playable = Findings(), []
    judge = Judge(Setup(game=GAME.id), TableState(START), found.counts, found)
    recorder = Recorder(judge, lambda _: None, every_segment=False)
    for it in observations:
        if type(it) is ViewPushed:
            try:
                playable.append(recorder.observe_view(it, decoder.decode("View", it.raw)))
            except ContractMismatch as error:
                playable.append(str(error))
        elif type(it) is not seen.ActionSent or judge.state.clients[it.connection].view is not None:
            recorder.observe(it)
    found.counts.flush_checked()
    if not all(it is True for it in playable):
        # Only the short cut has looked at the order of a view that the referee then rejects.
        for name in ("view-order", "view-delivery"):
            found.counts.meter.counts[Family.CHECKED].pop(name, None)
    return found.violations, found.requests, found.counts.meter, playable, msgspec.json.encode(judge.state)


@pytest.fixture
def copies(monkeypatch):
    """Whether each copy took the short cut."""
    taken, accepts = [], JudgedMove.accepts_copy
    monkeypatch.setattr(JudgedMove, "accepts_copy", lambda *given: taken.append(accepts(*given)) or taken[-1])
    return taken


@pytest.mark.parametrize("seed", [1, 2, 3, 5, 12])
def test_damage_gives_the_same_findings_counts_and_state(seed, copies, monkeypatch):
    rng = random.Random(seed)
    histories = [honest(seed), *(damaged(honest(seed), rng) for _ in range(100 if seed % 4 else 20))]
    quickly = [judged(it, SHARING) for it in histories]
    assert set(copies) == {True, False}
    assert not quickly[0][0] and sum(bool(it[0]) for it in quickly) > len(histories) / 3
    copies.clear()
    monkeypatch.setattr(views, "_is_usual", lambda *_: False)
    for number, history in enumerate(histories):
        assert judged(history, APART) == quickly[number], number
    assert not copies


def test_a_check_that_says_nothing_of_copies_is_shown_every_view(copies, monkeypatch):
    shown = []
    monkeypatch.setattr(judging, "_VIEW_HANDLERS", [lambda _, it: shown.append(it), *judging._VIEW_HANDLERS])
    judged(honest(1), SHARING)
    assert shown == [it for it in honest(1) if type(it) is ViewPushed]
    assert not copies
