"""Written histories: an honest server, played by our own referee, on a clock that the test moves.

A test plays honestly up to the step that it is about, and strays there. Observations come in the order in
which the engine makes them. Player `p0` hosts from seat 0 over connection 1, and so on.
"""

import gzip
import random
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

import msgspec
from msgspec import Raw

from botclients.game import decide
from botclients.rooms import PushDecoder, Room, RoomSettings, SeatState
from botclients.signalr import EndReason
from harness.base.meter import CAUSES, Family, Meter
from harness.judge import Judge
from harness.judge import observations as seen
from harness.judge.findings import Counts, GiveUp
from harness.judge.history import Found, Recorder, judge_again
from harness.judge.observations import Call, Failure, FailureKind, Phase, Role
from harness.judge.state import Setup, TableState
from tests.support.vectors import GAME

ROOM_ID = "room"
START = 1000.0
PASS = {"type": "pass"}
OTHER_RULES = {"leftovers": False}
# With four seats, seat 3 leads the first with one card, and seats 0, 1 and 2 each beat it. The second is won
# on the deal, which makes it the quickest way to a finished hand.
ORDINARY_DEAL, INSTANT_WIN = 1, 51

_decode_push = PushDecoder(GAME.view_type, share=True).decode
_encode = msgspec.json.encode


def as_json(value):
    return msgspec.json.decode(_encode(value))


def failure(kind="error", **details):
    return Failure(FailureKind(kind), f"a failure: {kind}", **details)


@dataclass
class Findings:
    """What comes out of a judge."""

    counts: Counts = field(default_factory=lambda: Counts(Meter()))
    violations: list = field(default_factory=list)
    requests: list = field(default_factory=list)

    def on_violation(self, violation):
        self.violations.append(violation)

    def on_request(self, request):
        self.requests.append(request)

    @property
    def broken(self):
        return [it.check.name for it in self.violations if not it.other_version]

    @property
    def excused(self):
        return self.counted(Family.EXCUSED)

    @property
    def refusals(self):
        return [(str(cause), code) for cause in CAUSES for code in self.counted(cause)]

    @property
    def doubts(self):
        return [reason.ground for reason in self.counts.doubts]

    @property
    def given_up(self):
        """For each time, the name of the check that it was put down to, or None."""
        return [it.check and it.check.name for it in self.requests if isinstance(it, GiveUp)]

    def counted(self, family):
        return self.counts.meter.labels(family)

    def ran(self, check):
        self.counts.flush_checked()
        return self.counts.meter.value(Family.CHECKED, check)


def judged_again(stored):
    findings = Findings()
    list(judge_again(gzip.decompress(stored).splitlines(), findings.counts, findings))
    return findings


class Observed(Findings):
    """A judge behind a recorder, as the engine has them."""

    def __init__(self, every_segment=True, **setup):
        super().__init__()
        self.now, self.observations, self.segments = START, [], []
        self.judge = Judge(Setup(game=GAME.id, **setup), TableState(START), self.counts, self)
        self.recorder = Recorder(self.judge, self.segments.append, every_segment)
        self._numbers = count(100)

    def on_violation(self, violation):
        super().on_violation(violation)
        self.recorder.note(Found(self.judge.state.now, violation.check.name, violation.message))

    def stored(self):
        self.recorder.end_segment()
        return b"".join(self.segments)

    def see(self, kind, *fields, **named):
        self.observations.append(kind(self.now, *fields, **named))
        self.recorder.observe(self.observations[-1])
        return self

    def after(self, seconds):
        """Moves the clock, with no tick."""
        self.now += seconds
        return self

    def wait(self, seconds):
        return self.after(seconds).see(seen.Tick)

    def deploy(self, seconds=0):
        """A whole deploy that cuts none of these connections."""
        return self.see(seen.DeployBegan).after(seconds).see(seen.ServerReturned).see(seen.SeatsReturned)

    def call(self, name, *arguments, by="p0", **details):
        call = Call(next(self._numbers), name, by, as_json(arguments), self.now, self.now, **details)
        self.see(seen.CallSent, call)
        return call

    def retry(self, call, repeated=True):
        call = msgspec.structs.replace(call, sent_at=self.now, repeated=repeated)
        self.see(seen.CallSent, call)
        return call

    def reply(self, call, body=None):
        return self.see(seen.CallAnswered, call, Raw(_encode(body)))

    def refuse(self, call, code, will_retry=False):
        status = None if call.connection else int(code[5:]) if code.startswith("http_") else 409
        return self.see(seen.CallRefused, call, code, f"refused: {code}", status, "trace", will_retry)

    def fail(self, call, kind="error", **details):
        return self.see(seen.CallFailed, call, failure(kind, **details), will_retry=call.connection is None)

    def answered(self, name, *arguments, body=None, **details):
        return self.reply(self.call(name, *arguments, **details), body)

    def refused(self, name, *arguments, code, will_retry=False, **details):
        return self.refuse(self.call(name, *arguments, **details), code, will_retry)

    def add_client(self, connection, profile, role):
        self.see(seen.ClientAdded, connection, profile, role).see(seen.Connecting, connection)
        return self.see(seen.Connected, connection, f"id-{connection}", True)


class History(Observed):
    """A table of our bots. Clients are named by index: the players by seat, and then any others."""

    def __init__(self, seed=ORDINARY_DEAL, players=4, turn_seconds=20, room=None, public=False, **setup):
        """Opens the room, and deals unless `seed` is None. `room` overrides fields of every Room."""
        super().__init__(**setup)
        self.players = [f"p{seat}" for seat in range(players)]  # by room seat; None for an empty one
        self.profiles = dict(enumerate(self.players))  # by client
        self.listening, self.watchers, self.bots = set(), [], {}
        self.settings = RoomSettings(seats=players, is_public=public, turn_seconds=turn_seconds)
        self.fixed, self.options, self.scores = room or {}, GAME.options({}), [0] * players
        self.status, self.hand, self.hand_seats, self.seq, self.server = "waiting", 0, [], 0, None
        self.entries = defaultdict(list)  # each profile's history, newest first
        self.playable = {}  # by client: whether the judge let it play from its last view
        for profile in self.players:
            self.see(seen.BotAssigned, profile)
        self.answered("create_room", GAME.id, self.settings, body=self.room(mySeat=0))
        for seat, profile in enumerate(self.players):
            self.see(seen.ClientAdded, seat + 1, profile, Role.PLAYER).connect(seat)
            self.answered("stats", GAME.id, by=profile, body=self.stats(profile))
        if seed is not None:
            self.deal(seed)

    def room(self, **changes):
        seats = [
            {"seat": seat, "profileId": profile, "name": profile, "avatar": None}
            | {"bot": self.bots.get(seat), "connected": True, "ready": False}
            for seat, profile in enumerate(self.players)
        ]
        fields = {"id": ROOM_ID, "code": "123456", "gameId": GAME.id, "gameVersion": GAME.versions[-1]}
        fields |= {"status": self.status, "hostProfileId": next(filter(None, self.players)), "locked": False}
        fields |= {"seatList": seats, "scores": self.scores, "hand": self.hand, "handSeats": self.hand_seats}
        fields |= {"mySeat": None, "watchers": self.watchers}
        return as_json(self.settings) | fields | {"options": self.options} | self.fixed | changes

    def push_room(self, to=None, **changes):
        fields = self.room(**changes)
        room, raw = msgspec.convert(fields, Room), Raw(_encode([fields]))
        for client in self._audience(to):
            self.see(seen.RoomPushed, client + 1, room, raw)
        return self

    def push_views(self, events=(), to=None, alter=None, of=None, turn_ms=...):
        """`alter` changes each view's JSON, and `of` is another referee to take the views from."""
        if turn_ms is ...:
            waits = not self.server.over and self.hand_seats[self.turn] not in self.bots
            left = max(0, round(1000 * (self.turn_began + self.settings.turn_seconds - self.now)))
            turn_ms = left if waits and self.settings.turn_seconds else None
        for client in self._audience(to):
            profile = self.profiles[client]
            view = (of or self.server).view(self.dealt.index(profile) if profile in self.dealt else None)
            if alter:
                alter(view := as_json(view))
            raw = Raw(_encode([ROOM_ID, view, events, self.seq, turn_ms]))
            self.observations.append(seen.ViewPushed(self.now, client + 1, self.hand, raw))
            push = _decode_push("View", raw)
            self.playable[client] = self.recorder.observe_view(self.observations[-1], push)
        return self

    def _audience(self, to):
        return sorted(self.listening) if to is None else to

    def all_but(self, *clients):
        return sorted(self.listening - set(clients))

    def connect(self, client, view=True, stateful=True, room=None, **how):
        """A fresh connection enters, and is seated."""
        self.see(seen.Connecting, client + 1).see(seen.Connected, client + 1, "id", stateful)
        self.listening.add(client)
        self.push_room([client])
        if got_view := view and self.server is not None:
            self.push_views(to=[client], **how)
        self.see(seen.Entered, client + 1, msgspec.convert(self.room(**room or {}), Room), got_view)
        return self.see(seen.SeatChanged, client + 1, SeatState.SEATED)

    def add(self, profile, role, **how):
        """Connects another client, which gets the next index."""
        self.profiles[client := len(self.profiles)] = profile
        if role is Role.WATCHER:
            self.watchers.append(profile)
        return self.see(seen.ClientAdded, client + 1, profile, role).connect(client, **how)

    def remove(self, client):
        self.listening.discard(client)
        return self.see(seen.ClientRemoved, client + 1)

    def go_away(self, *clients):
        """On purpose, and without a word."""
        for client in clients or self.all_but():
            self.see(seen.SeatChanged, client + 1, SeatState.AWAY)
            self.see(seen.ConnectionEnded, client + 1, EndReason.ABANDONED, "abandoned")
            self.see(seen.ActionUnanswered, client + 1).listening.discard(client)
        return self

    def cut(self, *clients, reason=EndReason.LOST):
        """The connections end, and not by our doing."""
        for client in clients or self.all_but():
            self.see(seen.ConnectionEnded, client + 1, reason, "ended")
            self.see(seen.SeatChanged, client + 1, SeatState.RECONNECTING)
            self.see(seen.ActionUnanswered, client + 1).listening.discard(client)
        return self

    def blip(self, client, by_us=True):
        """The socket is cut, and the connection resumed."""
        self.see(seen.SocketLost, client + 1, by_us).see(seen.SeatChanged, client + 1, SeatState.RESUMING)
        return self.see(seen.Resumed, client + 1).see(seen.SeatChanged, client + 1, SeatState.SEATED)

    def come_back(self, *clients, **how):
        for client in clients or sorted(self.profiles.keys() - self.listening):
            self.see(seen.SeatChanged, client + 1, SeatState.RECONNECTING).connect(client, **how)
        return self

    def restart(self):
        self.seq = 0
        return self.see(seen.DeployBegan).cut().see(seen.ServerReturned)

    def not_let_in(self, client):
        return self.see(seen.Connecting, client + 1).see(seen.NotLetIn, client + 1)

    def change_rules(self, rules=OTHER_RULES):
        self.options = GAME.options(rules)
        call = self.call("change_room", ROOM_ID, {"options": self.options})
        return self.push_room().reply(call, self.room())

    def enter_again(self, client, **how):
        call = self.call("enter", ROOM_ID, by=self.profiles[client], connection=client + 1)
        return self.push_room().push_views(to=[client], **how).reply(call, self.room())

    def deal(self, seed=ORDINARY_DEAL, forget_carry=False, **how):
        self.see(seen.PhaseChanged, Phase.DEALING)
        seats = [seat for seat, profile in enumerate(self.players) if profile or seat in self.bots]
        self.carry = self.server.carry_out() if self.server and not forget_carry else None
        self.status, self.hand, self.hand_seats, self.seed = "playing", self.hand + 1, seats, seed
        self.dealt, self.moves, self.seq = [self.players[seat] for seat in seats], [], self.seq + 1
        self.server, self._rng = GAME.deal(len(seats), seed, self.options, self.carry), random.Random(seed)
        self.turn_began = self.now
        return self.push_room().push_views(**how).see(seen.PhaseChanged, Phase.PLAYING)

    @property
    def turn(self):
        return self.server.turn

    def choice(self):
        return decide(GAME.strategy("easy"), self.server.view(self.turn), self._rng)

    def _client_at(self, seat):
        return max(client for client, profile in self.profiles.items() if profile == self.dealt[seat])

    def send(self, action, seat=None, provoked=False):
        self.sender = self._client_at(self.turn if seat is None else seat)
        return self.see(seen.ActionSent, self.sender + 1, self.hand, action, provoked)

    def apply(self, action, **how):
        """The server plays an action for the seat on turn, whether or not it was sent."""
        self.moves.append({"seat": self.turn, "action": action})
        self.seq, self.turn_began = self.seq + 1, self.now
        return self.push_views(self.server.apply(self.turn, action), **how)

    def answer(self, code=None, client=None):
        return self.see(seen.ActionAnswered, (self.sender if client is None else client) + 1, code)

    def throw(self, bare=True):
        """The action's call completes with an error."""
        self.see(seen.ActionUnanswered, self.sender + 1)
        return self.see(seen.ConnectionFailed, self.sender + 1, failure(bare=bare))

    def play(self, moves=1, **how):
        for _ in range(moves):
            if self.server.over:
                break
            action = self.after(0.5).choice()
            if self.hand_seats[self.turn] in self.bots:
                self.apply(action, **how)
            else:
                self.send(action).apply(action, **how).answer()
        return self

    def play_out(self, **how):
        return self.play(1000, **how)

    def time_out(self, after, **how):
        return self.after(after).apply(self.server.timeout_action(), **how)

    def referee_at(self, moves, seed=None):
        hand = GAME.deal(len(self.dealt), seed or self.seed, self.options, self.carry)
        for move in self.moves[:moves]:
            hand.apply(move["seat"], move["action"])
        return hand

    def close_hand(self, **changes):
        """The server stores the result, and says so."""
        result, self.status, self.scores = self.server.result, "between", list(self.scores)
        for seat, profile in enumerate(self.dealt):
            self.scores[self.hand_seats[seat]] += result.points[seat]
            entry = {"roomId": ROOM_ID, "hand": self.hand, "finishedAt": "", "players": len(self.dealt)}
            entry |= {"seat": seat, "place": result.ranking.index(seat), "points": result.points[seat]}
            self.entries[profile].insert(0, entry)
        self.scores = changes.pop("scores", self.scores)
        return self.push_room(**changes)

    def end_hand(self, **changes):
        self.play_out().close_hand(**changes).after(0.5)
        return self.see(seen.PhaseChanged, Phase.BETWEEN).see(seen.HandEnded, self.hand)

    def replay(self):
        """As `p0` is given it."""
        return {
            **{"roomId": ROOM_ID, "hand": self.hand, "gameId": GAME.id, "gameVersion": GAME.versions[-1]},
            **{"seed": self.seed, "options": self.options, "carry": self.carry, "finishedAt": ""},
            "seats": [{"profileId": it, "name": it, "avatar": None, "bot": None} for it in self.dealt],
            **{"actions": as_json(self.moves), "result": as_json(self.server.result)},
            "mySeat": self.dealt.index("p0"),
        }

    def stats(self, profile):
        entries = self.entries[profile]
        totals = {"hands": len(entries), "firsts": sum(it["place"] == 0 for it in entries)}
        totals["points"] = sum(it["points"] for it in entries)
        return {"allTime": totals, "week": dict(totals)}

    def read(self, name, *arguments, body, alter=None, by="p0"):
        if alter:
            alter(body := as_json(body))
        return self.answered(name, *arguments, body=body, by=by)

    def audit(self, replay=None, stats=None, history=None, by="p0"):
        """Each of the first three is a function that changes that answer."""
        self.read("replay", ROOM_ID, self.hand, body=self.replay(), alter=replay)
        return self.see(seen.HandAudited, self.hand).read_records(stats, history, by)

    def read_records(self, stats=None, history=None, by="p0"):
        self.read("stats", GAME.id, body=self.stats(by), alter=stats, by=by)
        self.read("history", GAME.id, body=self.entries[by], alter=history, by=by)
        self.recorder.end_segment_if_at_rest()
        return self

    def finish(self, **alterations):
        return self.end_hand().audit(**alterations)


def ended_in_a_deploy(**setup):
    """A last view comes while a deploy is under way, and nothing says that its hand has closed."""
    table = History(seed=None, **setup).see(seen.DeployBegan).deal(INSTANT_WIN)
    return table.after(1).see(seen.ServerReturned).see(seen.SeatsReturned)
