"""Reads a script or an evidence file, and holds the script to what can be played."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from botclients.rooms import RoomSettings
from botclients.rooms.codes import AGE_BANDS
from harness.base.errors import CannotStart
from harness.base.parsing import choose
from harness.base.questions import question
from harness.behaviours import BEHAVIOURS
from harness.commands.replays.reading import read_replays
from harness.commands.scripts.keys import unknown_keys
from harness.deploys.kinds import Kind
from harness.engine.scripts.attempts import Missed
from harness.engine.walker.calls import ACCOUNT_CALLS, HUB_CALLS, ON_A_ROOM, REST_CALLS
from harness.engine.walker.family_tries import INVITES
from harness.engine.walker.relatives import ADULTS, CHILDREN
from harness.formats import evidence, script
from harness.formats.evidence import Evidence
from harness.formats.script import (
    PEOPLE,
    AnyStep,
    Await,
    Behave,
    Call,
    Deploy,
    HangUp,
    Script,
    account_of,
    people_in,
    relative_of,
)
from harness.judge import CHECKS
from harness.judge.observations import WALKER_ROLES
from harness.scenario import API

# The room model does not know what a server answers to others, and would blame an honest one.
_Game = Annotated[str, msgspec.Meta(pattern=r"^\S+$")]
_Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
_OF_A_GAME = ("create_room", "list_rooms", "history", "stats", "watch_lobby", "unwatch_lobby")
_ARGUMENTS: dict[str, Any] = {
    **dict.fromkeys(_OF_A_GAME, tuple[_Game]),
    **dict.fromkeys(("room_by_code", "react"), tuple[str]),
    "act": tuple[Literal["legal", "illegal", "long"]],
    "set_seat": tuple[_Int32, str | None],
    "replay": tuple[_Int32],
}
_CHANGES = {it.name: it.type for it in msgspec.structs.fields(RoomSettings)} | {"locked": bool}


def read_file(path: Path) -> Script | Evidence:
    if path.is_dir():
        raise CannotStart(f"{path} is a folder: name a script, or one file in a run's evidence/")
    value = next(read_replays(path, "script"))
    if "check" not in value or type(number := value.get("format")) is not int:
        both = f'both have a "check", and "format": {script.FORMAT}'
        raise CannotStart(f"{path} is neither an evidence file nor a script: {both}")
    is_script = "steps" in value or "id" not in value
    if number > (newest := script.FORMAT if is_script else evidence.FORMAT):
        raise CannotStart(f"{path} has format {number}, from a newer release; this one reads {newest}")
    try:
        # A later release may have added a key, so one that is unknown cannot be refused.
        for unknown in unknown_keys(value) if is_script else ():
            question(f"{path}: {unknown}")
        return msgspec.convert(value, Script) if is_script else msgspec.convert(value, Evidence)
    except (msgspec.ValidationError, CannotStart) as error:
        raise CannotStart(f"cannot read {path}: {error}") from error


def require_playable(it: Script) -> None:
    """Raises Missed for code of the user's that is not named, and CannotStart for a mistake."""
    if it.check not in CHECKS:
        raise Missed(f"{it.check} is no shipped check, so name it: --check MODULE:NAME")
    if not (it.timers.grace > 0 and it.timers.next_hand > 0):
        raise CannotStart("its timers must be above 0")
    if it.table is None and not it.steps:
        raise CannotStart("it has no steps")
    opened: set[int | None] = set()
    for number, step in enumerate(it.steps, 1):
        try:
            _check_step(step, it.table is not None, opened)
        except (CannotStart, msgspec.ValidationError) as error:
            raise CannotStart(f"step {number}: {error}") from error


def _check_step(step: AnyStep, at_a_table: bool, opened: set[int | None]) -> None:
    if isinstance(step, Call | HangUp | Await) and at_a_table:
        raise CannotStart(
            "a table's bots make their own calls, so a script with a table cannot have this step"
        )
    if nobody := set(people_in(step)) - set(PEOPLE):
        raise CannotStart(
            f"there is no person {min(nobody)}: 0 to 7 are on devices, 10 to 14 and 20 to 24 in accounts"
        )
    if at_a_table and any(map(account_of, people_in(step))):
        raise CannotStart("a table's bots have no accounts")
    if isinstance(step, Call | HangUp) and step.role is not None:
        if account_of(step.who):
            raise CannotStart(
                "only a profile on a device can be named by another, so this step takes no role"
            )
        _exactly(step.role, [it.value for it in WALKER_ROLES[1:]], "role")
    if isinstance(step, Call):
        _check_call(step)
        opened |= {step.room} if step.name == "create_room" else set()
    if not at_a_table and (room := getattr(step, "room", None)) is not None and room not in opened:
        raise CannotStart(f"no earlier step opens room {room}")
    if isinstance(step, Deploy):
        _exactly(step.kind, [it.value for it in Kind], "kind of deploy")
        if step.service in ("", API):
            raise CannotStart("leave out `service` to deploy the API")
    if isinstance(step, Behave):
        if not at_a_table:
            raise CannotStart("a behaviour needs a script with a table")
        if step.name not in BEHAVIOURS:
            raise Missed(f"{step.name} is no shipped behaviour, so name it: --behaviour MODULE:NAME")
        _exactly(step.moment, [it.value for it in BEHAVIOURS[step.name].moments], "moment")


def _check_call(step: Call) -> None:
    _exactly(step.name, sorted(REST_CALLS | HUB_CALLS | ACCOUNT_CALLS), "call")
    if step.room is None and (step.name in ON_A_ROOM or step.name == "room_by_code"):
        raise CannotStart(f"{step.name} needs a room")
    msgspec.convert(step.arguments, _ARGUMENTS.get(step.name, tuple[()]))
    if step.name == "delete_profile" and account_of(step.who):
        raise CannotStart("an account's profiles are used again, so a script cannot delete one")
    if step.name == "change_profile":
        _check_change_of_profile(step)
        return
    if step.whom is not None and step.name != "invite":
        raise CannotStart(f"{step.name} takes no `whom`")
    if step.name == "create_room":
        msgspec.convert(step.fields, RoomSettings)
        return
    for name, value in step.fields.items():
        if step.name != "change_room":
            raise CannotStart(f"{step.name} takes no fields")
        msgspec.convert(value, _CHANGES[_exactly(name, list(_CHANGES), "setting")])


def _check_change_of_profile(step: Call) -> None:
    whom = relative_of(step.whom or 0)
    if whom is None or not account_of(step.who):
        raise CannotStart("change_profile needs a `who` and a `whom` that are in accounts")
    if whom in CHILDREN and list(step.fields) not in (["play_with_others"], ["age_band"]):
        raise CannotStart('for a child, change_profile takes the one field "play_with_others" or "age_band"')
    if whom in ADULTS and list(step.fields) != ["invites"]:
        raise CannotStart('for an adult, change_profile takes the one field "invites"')
    if "age_band" in step.fields:
        _exactly(msgspec.convert(step.fields["age_band"], str), list(AGE_BANDS), "age band")
    elif whom in CHILDREN:
        msgspec.convert(step.fields["play_with_others"], bool)
    else:
        _exactly(msgspec.convert(step.fields["invites"], str), list(INVITES), "value of invites")


def _exactly(typed: str, names: list[str], what: str) -> str:
    if (name := choose(typed, names, what)) != typed:
        raise CannotStart(f"write {name} exactly so")
    return name
