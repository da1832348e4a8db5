"""A script in plain words."""

from collections.abc import Iterator
from typing import Any

import msgspec

from harness.base.words import counted
from harness.behaviours.context import Moment
from harness.formats.script import (
    ANSWERED,
    AnyStep,
    Await,
    Behave,
    Call,
    Deploy,
    HangUp,
    Pause,
    Play,
    Relative,
    Script,
    account_of,
    accounts_in,
    relative_of,
)
from harness.judge.observations import Role
from harness.scenario import TableKind

NAMES = ("An", "Bình", "Chi", "Dũng", "Giang", "Hà", "Khoa", "Lan")
_RELATIVES = {
    Relative.PARENT: "parent",
    Relative.ADULT: "other adult",
    Relative.CHILD: "child of 6-8",
    Relative.PERMITTED: "child of 9-12",
    Relative.TODDLER: "child of 3-5",
}
SHOWN_STEPS = 20

# {0} and {1} are the call's arguments.
_CALLS = {
    "create_room": "opens {room}",
    "get_room": "reads {room}",
    "room_by_code": "looks {room} up by its code",
    "join": "joins {room}",
    "watch": "asks to watch {room}",
    "leave": "leaves {room}",
    "change_room": "changes {room}",
    "set_seat": "gives seat {0} of {room} to a server bot of the level {1}",
    "start": "starts a hand in {room}",
    "list_rooms": "lists the rooms of {0}",
    "my_rooms": "lists their own rooms",
    "history": "reads their history of {0}",
    "stats": "reads their statistics of {0}",
    "replay": "reads the replay of hand {0} of {room}",
    "invite": "invites {whom} to {room}",
    "change_profile": "changes the profile of {whom}",
    "invites": "reads their invitations",
    "delete_profile": "deletes their profile",
    "enter": "enters {room}",
    "exit": "exits {room}",
    "act": "sends {action} in {room}",
    "next": "is ready for the next hand in {room}",
    "react": "reacts with {0} in {room}",
    "watch_lobby": "watches the lobby of {0}",
    "unwatch_lobby": "stops watching the lobby of {0}",
}
_ACTIONS = {"illegal": "an illegal move", "long": "an oversized move"}
_IMPOSTORS: dict[str, str] = {
    Role.NO_DEVICE: "{}, without a device,",
    Role.OTHER_DEVICE: "Another device, naming {},",
    Role.WRONG_TERMS: "{}, with the wrong terms,",
    Role.NOT_A_UUID: "A caller with a malformed profile id",
}
_DEPLOYS = {
    "kill": "is killed and started again",
    "graceful": "is stopped and started again",
    "freeze": "is frozen and thawed",
}
_MOMENTS = {
    Moment.OWN_TURN.value: "on their turn",
    Moment.IN_FLIGHT.value: "with an action in flight",
    Moment.BETWEEN_HANDS.value: "between hands",
}


def script_lines(script: Script) -> Iterator[str]:
    several_rooms = len({it.room for it in script.steps if isinstance(it, Call)} - {None}) > 1
    if script.table is not None:
        yield _table(script.table) + (
            f", beside a {script.beside.replace('-', ' ')} bot" if script.beside else ""
        )
    if accounts_in(script.steps):
        yield "     At first the parent's switch is off for a child of 6-8, and on for the other children."
    if (unshown := max(0, len(script.steps) - SHOWN_STEPS)) > 0:
        yield f"     After {counted(unshown, 'earlier step')}:"
    for number, step in enumerate(script.steps[unshown:], unshown + 1):
        room = f"room {(getattr(step, 'room', None) or 0) + 1}" if several_rooms else "the room"
        words = _step(step, room)
        yield f"{number:3}. {words[0].upper() + words[1:] if isinstance(step, Call | HangUp) else words}"
    if script.table is None:
        yield "     Then a player reads the room and enters it, if it is open."
    elif script.steps[-1:] != [Play()]:
        yield "     Then a hand that is under way is played out."


def _table(kind: TableKind) -> str:
    parts = [f"{counted(kind.players, 'bot')} at {counted(kind.seats, 'seat')}"]
    parts += [f"{kind.server_bots} server bots"] if kind.server_bots else []
    parts += [counted(kind.spectators, "watcher")] if kind.spectators else []
    rests = {
        "waiting": "before its first hand",
        "between": "between hands",
        "changed": "with its rules changed",
    }
    return "     A table of " + ", ".join(
        parts + ([f"which rests {rests[kind.rests]}"] if kind.rests else [])
    )


def _step(step: AnyStep, room: str) -> str:
    match step:
        case Call():
            return _call(step, room)
        case HangUp():
            return (
                f"{_who(step)} {'loses' if step.abruptly else 'closes'} their {_line(step) or ''}connection"
            )
        case Play():
            without = f", without {' and '.join(map(_name, step.away))}" if step.away else ""
            where = "" if room == "the room" else f" in {room}"
            if step.moves is None:
                return f"The hand is played out{where}{without}"
            return f"Play goes on for {counted(step.moves, 'move')}{where}{without}"
        case Await(takeover_of=int(who)):
            return f"A server bot takes over {_name(who)}'s seat in {room}"
        case Await():
            return f"The countdown deals the next hand in {room}"
        case Pause():
            return f"{step.seconds:g} s pass"
        case Behave():
            return f"{'The host' if step.by_host else 'A guest'} does {step.name} {_MOMENTS[step.moment]}"
        case Deploy():
            when = " at the hand's last action" if step.aimed else ""
            return f"{step.service or 'The server'} {_DEPLOYS[step.kind]}{when}"


def _name(who: int) -> str:
    relative = relative_of(who)
    return NAMES[who] if relative is None else f"account {account_of(who)}'s {_RELATIVES[relative]}"


def _who(step: Call | HangUp) -> str:
    return _IMPOSTORS.get(step.role or "", "{}").format(_name(step.who))


def _line(step: Call | HangUp) -> str:
    return "other " if step.line else ""


def _call(step: Call, room: str) -> str:
    text, fields = _CALLS[step.name], dict(step.fields)
    if step.name == "set_seat" and step.arguments[1] is None:
        text = "empties seat {0} of {room}"
    elif step.name == "create_room" and (step.room is None or room == "the room"):
        room = "a room"
    elif step.name == "invite" and step.whom is None:
        text = "invites themselves to {room}"
    elif (on := fields.pop("play_with_others", None)) is not None:
        text = f"turns the switch {'on' if on else 'off'} for {{whom}}"
    action = _ACTIONS.get(str(step.arguments[0]), "a move") if step.arguments else ""
    words = (
        f"{_who(step)} {text.format(*step.arguments, room=room, action=action, whom=_name(step.whom or 0))}"
    )
    words += f": {_settings(fields)}" if fields else ""
    words += ", on their other connection" if step.line else ""
    words += ", at the same moment" if step.together else ""
    words += ", and the socket is cut and resumed" if step.cut else ""
    return words if step.answer in (None, ANSWERED) else f"{words} (refused: {step.answer})"


def _settings(fields: dict[str, Any]) -> str:
    return ", ".join(f"{name} {msgspec.json.encode(value).decode()}" for name, value in fields.items())
