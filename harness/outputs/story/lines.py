"""A story as lines: one for each thing that happened, in words, with the lanes that it touched."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from string import ascii_uppercase

from botclients.game import Card, Game
from botclients.games import game_named
from harness.base.words import counted
from harness.formats import story
from harness.formats.evidence import Evidence
from harness.formats.story import DeployStage, Outcome, SocketChange
from harness.outputs.story.drawing import drawing_of

NO_SEAT = -1  # the lane of watchers, and of anyone else who never sat in the room
LONGEST_ARGUMENTS = 160
ROUNDING_S = 2e-6
SAME_PUSH_S = 0.25

_ID = re.compile(r"([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SOCKET_WORDS = {
    SocketChange.OPENED: "{who} connects",
    SocketChange.ENTERED: "{who} enters",
    SocketChange.ENTERED_WITHOUT_VIEW: "{who} enters, and gets no view",
    SocketChange.NOT_LET_IN: "{who} is not let in: Enter gives null",
    SocketChange.CUT: "{who} loses the socket",
    SocketChange.RESUMED: "{who} resumes the connection",
    SocketChange.ENDED: "{who} loses the connection",
    SocketChange.FAILED: "a connection of {who} fails",
}
_OUR_WORDS = {
    None: "the harness cuts the socket of {who}",
    "closed": "{who} closes a connection",
    "abandoned": "the harness drops the connection of {who}, without a word",
    "normal": "the link of {who} is normal again",
    "slow": "the harness slows the link of {who}",
    "silent": "the harness silences the link of {who}",
    "no-acks": "the harness withholds the acks of {who}",
}


class Way(StrEnum):
    TO_SERVER = "to-server"
    FROM_SERVER = "from-server"
    AT_SEAT = "at-seat"
    AT_SERVER = "at-server"
    NOWHERE = "nowhere"


class Tone(StrEnum):
    PLAIN = "plain"
    OURS = "deploy"  # a disturbance that the harness made
    ODD = "warning"
    VIOLATION = "bad"


@dataclass(eq=False)
class Line:
    """It reads as `words`, then `cards`, then `outcome`."""

    at_s: float
    way: Way
    words: str
    lanes: list[int] = field(default_factory=list)
    tone: Tone = Tone.PLAIN
    cards: Sequence[Card] = ()
    outcome: str = ""
    event: story.AnyEvent | None = None  # None for the violation itself, and for the move that it is about

    @property
    def when(self) -> str:
        return f"{self.at_s:+.3f} s" if round(self.at_s, 3) else "0.000 s"

    @property
    def text(self) -> str:
        return " ".join([self.words, *(card.label for card in self.cards)]) + self.outcome


def game_of(evidence: Evidence) -> Game | None:
    try:
        return game_named(evidence.game or "")
    except LookupError:
        return None


def time_words(seconds: float) -> str:
    return f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms" if seconds < 1 else f"{seconds:.1f} s"


def room_words(told: story.Story) -> str | None:
    if told.room is None or (it := told.room.settings) is None:
        return None
    words = [counted(it.seats, "seat"), "public" if it.is_public else "private"]
    words += [f"entry {it.entry}"] * (it.entry != "named")
    words.append(f"turns of {it.turn_seconds} s" if it.turn_seconds else "no turn timer")
    words += [f"filled with {it.bot_level} server bots"] * it.bots_fill + ["open to watchers"] * it.spectators
    words += [f"{key}={json.dumps(value)}" for key, value in it.options.items()]
    return (
        f"Room {told.room.code} was opened by {'a walker' if told.walk else 'a table'}: {', '.join(words)}."
    )


def lines_of(evidence: Evidence) -> list[Line]:
    """With the violation among them. Empty if the evidence has no story."""
    if evidence.story is None:
        return []
    teller = Teller(evidence.story, game_of(evidence))
    lines = [line for event in evidence.story.events for line in teller.tell(event)]
    lanes = [] if evidence.story.who is None else [teller.lane(evidence.story.who)]
    lines.append(Line(0.0, Way.AT_SEAT, f"{evidence.check} breaks", lanes, Tone.VIOLATION))
    if (move_s := evidence.story.move_s) is not None:
        words = f"the hand reaches move {evidence.move}, where it goes wrong; that shows only after the hand"
        lines.append(Line(move_s, Way.NOWHERE, words, tone=Tone.VIOLATION))
    lines += [line for event in evidence.story.afterwards for line in teller.tell(event)]
    return sorted(lines, key=lambda line: line.at_s)


class Teller:
    """Give it the events in their order, since a room is told by how it differs from the last."""

    def __init__(self, told: story.Story, game: Game | None) -> None:
        self._story, self._game = told, game
        self._room: story.RoomShown | None = None
        self._views: dict[tuple[int, int | None], tuple[Line, list[int]]] = {}
        self._failed: dict[int | None, str | None] = {}  # by connection, the words of an action's failure
        self._restricted: dict[int, bool] = {}  # as of each person's latest call
        self._with_accounts = any(it.account for it in told.people)
        seats = [it.seat for it in told.people if it.seat is not None]
        # Walkers change seats all the time, and a newcomer takes the seat of one who left.
        self._by_letter = told.walk or len(seats) != len(set(seats))

    def lane(self, who: int) -> int:
        people = self._story.people
        seat = people[who].seat if 0 <= who < len(people) else None
        return NO_SEAT if seat is None else seat

    def name(self, who: int) -> str:
        seat, letter = self.lane(who), ascii_uppercase[who % 26] + (str(who // 26) if who >= 26 else "")
        if self._with_accounts and 0 <= who < len(self._story.people):
            return f"{letter} ({self._kinship(who)})"
        if seat == NO_SEAT:
            return f"{letter} (no seat)"
        return f"{letter} (seat {seat})" if self._by_letter else f"seat {seat}"

    def _kinship(self, who: int) -> str:
        person = self._story.people[who]
        if person.account is None:
            return "on a device"
        switch = ", switch off" if self._restricted.get(who) else ""
        return f"account {person.account}'s " + (
            f"child of {person.age_band}{switch}" if person.age_band else "adult"
        )

    def tell(self, event: story.AnyEvent) -> Iterator[Line]:
        def line(way: Way, words: str, who: int | None = None, tone: Tone = Tone.PLAIN) -> Line:
            return Line(event.at_s, way, words, [] if who is None else [self.lane(who)], tone, event=event)

        if isinstance(event, story.Called):
            self._restricted[event.who] = event.restricted
        match event:
            case story.Called() | story.Acted():
                yield from self._asked(event, line(Way.TO_SERVER, self.name(event.who), event.who))
            case story.Socket(change=SocketChange.FAILED) if (
                self._failed.get(event.connection) == event.words
            ):
                del self._failed[event.connection]  # the action's own line has told it
            case story.Socket():
                words, tone = self._socket(event)
                yield line(Way.AT_SEAT, words, event.who, tone)
            case story.Behaved():
                whose = "" if event.who is None else f" for {self.name(event.who)}"
                moment = f" ({event.moment})" if event.moment else ""
                yield line(Way.AT_SEAT, f"behaviour {event.name} begins{whose}{moment}", event.who, Tone.OURS)
            case story.Deployed():
                yield line(Way.AT_SERVER, _deploy(event), tone=Tone.OURS)
            case story.Paused():
                yield line(
                    Way.NOWHERE, f"the harness had paused for {time_words(event.seconds)}", tone=Tone.ODD
                )
            case story.RoomShown():
                if changes := "; ".join(self._room_changes(self._room, event)):
                    seats = zip(self._room.seats if self._room else (), event.seats, strict=False)
                    takeover = any(now.who is not None and now.bot and not was.bot for was, now in seats)
                    yield line(Way.AT_SERVER, f"Room: {changes}", tone=Tone.ODD if takeover else Tone.PLAIN)
                self._room = event
            case story.ViewShown():
                yield from self._view(event, line(Way.FROM_SERVER, ""))
            case story.Pushed():
                words = f"{event.name} to {self.name(event.who)}: {self._short(event.words)}"
                yield line(Way.FROM_SERVER, words, event.who)

    def _asked(self, event: story.Called | story.Acted, line: Line) -> Iterator[Line]:
        if isinstance(event, story.Acted):
            name, action = "Act", event.action
            line.words += " tries, wrongly on purpose," if event.provoked else " acts:"
        else:
            name, action = (
                event.name,
                event.arguments[-1] if event.name == "act" and event.arguments else None,
            )
            role = f", as {event.role}," if event.role and event.role != "walker" else ""
            line.words += f"{role} calls {name}{'' if action else self._arguments(event)}"
            line.words += " on another room" * event.elsewhere + " again" * event.repeated
        if action is not None:
            words, line.cards = self._action(action)
            line.words += f" {words}"
        took = "" if event.took_s is None else f" after {time_words(event.took_s)}"
        status = f" {event.status}" if event.status else ""
        outcome = {
            Outcome.OPEN: "no answer yet",
            Outcome.ANSWERED: "accepted" if action is not None else "answered",
            Outcome.REFUSED: f"refused{status} {event.code}",
            Outcome.FAILED: f"failed{status}",
            Outcome.DROPPED: "unanswered",
        }[event.outcome]
        line.outcome = f" → {outcome}{took}"
        yield line
        if event.outcome is Outcome.FAILED:
            line.tone = Tone.ODD
            if isinstance(event, story.Acted):
                self._failed[event.connection] = event.words
            words = f"{name} of {self.name(event.who)} fails: {event.words}"
            # Two rounded times may add up to a moment after the violation that this failure was.
            at_s = event.at_s + (event.took_s or 0)
            yield Line(
                0 if abs(at_s) < ROUNDING_S else at_s,
                Way.FROM_SERVER,
                words,
                line.lanes,
                Tone.ODD,
                event=event,
            )

    def _action(self, action: object) -> tuple[str, Sequence[Card]]:
        if isinstance(action, dict):
            groups = drawing_of(self._game, action).cards
            rest = [value for key, value in action.items() if key not in groups]
            whole = all(
                isinstance(action.get(key), list) and len(action[key]) == len(it)
                for key, it in groups.items()
            )
            if whole and len(rest) == 1 and isinstance(rest[0], str):
                return rest[0], [card for cards in groups.values() for card in cards]
        return self._short(json.dumps(action, ensure_ascii=False)), ()

    def _arguments(self, event: story.Called) -> str:
        room, words, profiles = self._story.room, [], [it.profile_id for it in self._story.people]
        for it in event.arguments:
            if isinstance(it, dict):
                if self._room is not None and isinstance(rules := it.get("options"), dict):
                    # A change gives all the house rules, and only those that differ are of interest.
                    it = it | {
                        "options": {
                            key: value for key, value in rules.items() if self._room.options.get(key) != value
                        }
                    }
                words += [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in it.items()]
            elif it in profiles:
                if event.name == "change_profile":
                    self._restricted.pop(profiles.index(it), None)
                words.append(self.name(profiles.index(it)))
            elif it not in (room and room.id, self._game and self._game.id) or it is None:
                words.append(json.dumps(it, ensure_ascii=False))
        return f"({self._short(', '.join(words))})" if words else ""

    def _short(self, text: str) -> str:
        text = _ID.sub(r"\1…", text)
        return text if len(text) <= LONGEST_ARGUMENTS else f"{text[:LONGEST_ARGUMENTS]}…"

    def _socket(self, event: story.Socket) -> tuple[str, Tone]:
        who = self.name(event.who)
        if event.by_us:
            tone = Tone.PLAIN if event.detail == "closed" else Tone.OURS
            return _OUR_WORDS.get(event.detail, "the harness disturbs the link of {who}").format(
                who=who
            ), tone
        words = _SOCKET_WORDS.get(event.change, "the link of {who} changes").format(who=who)
        words += " a second screen" if event.role == "second-screen" else ""
        usual = event.change in (SocketChange.OPENED, SocketChange.ENTERED, SocketChange.RESUMED)
        return (
            f"{words}: {self._short(event.words)}" if event.words else words,
            Tone.PLAIN if usual else Tone.ODD,
        )

    def _view(self, event: story.ViewShown, new: Line) -> Iterator[Line]:
        """The views of one move share a line, on which it shows if a seat got none."""
        line, heard = self._views.get((event.hand, event.move), (new, []))
        if event.at_s - line.at_s > SAME_PUSH_S or event.connection in heard or line.at_s <= 0 < event.at_s:
            line, heard = new, []
        self._views[event.hand, event.move] = line, [*heard, event.connection]
        line.lanes = sorted({*line.lanes, self.lane(event.who)})
        seats = [str(it) for it in line.lanes if it != NO_SEAT]
        to = [f"seat{'s' * (len(seats) > 1)} {', '.join(seats)}"] * bool(seats) + ["a watcher"] * (
            NO_SEAT in line.lanes
        )
        move = {None: "that cannot be read", 0: "of the deal"}.get(event.move, f"of move {event.move}")
        line.words = f"View {move} to {' and '.join(to)}"
        if line is new:
            yield line

    def _room_changes(self, old: story.RoomShown | None, new: story.RoomShown) -> Iterator[str]:
        if old is None or (old.status, old.hand) != (new.status, new.hand):
            stages = {"playing": f"hand {new.hand} is being played", "between": f"hand {new.hand} is over"}
            yield stages.get(new.status, new.status)
        if old is None:
            return
        if len(old.seats) != len(new.seats):
            yield counted(len(new.seats), "seat")
        for seat, (was, now) in enumerate(zip(old.seats, new.seats, strict=False)):
            if (was.who, was.stranger) != (now.who, now.stranger):
                sitter = "a stranger" if now.stranger else "someone" if now.who is not None else None
                yield f"{sitter} takes seat {seat}" if sitter else f"seat {seat} is given up"
            elif was.connected != now.connected:
                yield f"seat {seat} is {'connected' if now.connected else 'disconnected'}"
            if was.bot != now.bot:
                yield (
                    f"a server bot ({now.bot}) plays seat {seat}" if now.bot else f"no bot plays seat {seat}"
                )
        if old.host != new.host and new.host is not None:
            yield f"{self.name(new.host)} is the host"
        yield from (f"{self.name(who)} watches" for who in new.watchers if who not in old.watchers)
        yield from (f"{self.name(who)} no longer watches" for who in old.watchers if who not in new.watchers)
        if old.entry != new.entry:
            yield f"entry {new.entry}"
        if old.locked != new.locked:
            yield "locked" if new.locked else "unlocked"
        if rules := [
            f"{key}={json.dumps(it)}" for key, it in new.options.items() if old.options.get(key) != it
        ]:
            yield f"house rules {self._short(', '.join(rules))}"
        if old.scores != new.scores and any([*old.scores, *new.scores]):
            yield f"scores {new.scores}"


def _deploy(event: story.Deployed) -> str:
    what = event.service or "the server"
    if event.stage is DeployStage.BEGAN:
        aimed = ", aimed at a hand's last action" * event.aimed
        return f"a {event.how} deploy of {what} begins{aimed}".replace("  ", " ")
    return f"{what} is back" if event.stage is DeployStage.SERVER_BACK else "every seat is back"
