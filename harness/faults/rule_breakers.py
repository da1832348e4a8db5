"""Bots that try what they may not. Each try must be refused in the right way, and change nothing."""

from collections.abc import Awaitable, Callable, Collection
from typing import Any

from msgspec import Raw

from botclients.rooms import ContractMismatch, Room, RoomsHub
from botclients.signalr import CallLost, ConnectFailed, HubConnection, HubError, HubListener
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.checks.deadlines import FOLLOW_UP_S
from harness.checks.record import Breach
from harness.engine.blame import blame_disconnect, blame_error
from harness.engine.caller import NOT_FOUND
from harness.engine.table import Table
from harness.faults.conduct import NotNow, Occasion

# Past the 4,096 characters of an action, and well within the 16 KiB of a message.
OVERSIZED_PADDING = 5000
OVERSIZED_SHARE = 0.1


async def act_illegally(occasion: Occasion) -> None:
    """Any seat sends an illegal, malformed or oversized action while the table holds still."""
    table, rng = occasion.table, occasion.rng
    table.paused = table.wants_answers = True
    offender = rng.choice([occasion.player, *table.players])

    def is_current() -> bool:
        return offender.seat.can_act and offender.at.position == table.record.position

    if not await table.until(is_current, 1.0) or not is_current() or not table.hand_is_live:
        raise NotNow
    view = offender.seat.view
    oversized = rng.random() < OVERSIZED_SHARE
    action = rng.choice(table.shared.game.illegal_actions(view, rng))
    attempt = offender.send({**action, "padding": "x" * OVERSIZED_PADDING} if oversized else action)
    attempt.provoked = True
    attempt.expected_code = "action_invalid" if oversized else None
    await table.until(lambda: offender.at.attempt is not attempt, FOLLOW_UP_S)


def judge_refusal(table: Table, what: str, code: str | None, due: Collection[str]) -> None:
    if table.findings.require(
        code in due,
        Check.ILLEGAL_REFUSED,
        f"{what}, and the answer was {code or 'yes'} where {' or '.join(due)} was due",
        list(due),
        code,
    ):
        table.findings.refused(Family.PROVOKED, code or "", what)
    elif code is not None:
        table.findings.refused(Family.UNEXPLAINED, code, what)


async def provoke(table: Table, what: str, call: Callable[[], Awaitable[object]], *due: str) -> None:
    refusal = await table.caller.refusal_of(call, not_found_is_due=NOT_FOUND in due)
    judge_refusal(table, what, refusal.code if refusal else None, due)


def _settings(room: Room) -> dict[str, Any]:
    """All that a forbidden call could change, and that play does not."""
    return {
        "locked": room.locked,
        "turnSeconds": room.turn_seconds,
        "host": room.host_profile_id,
        "players": [info.profile_id for info in room.seat_list if info.profile_id],
    }


async def _judge_unchanged(table: Table, before: Room) -> None:
    after = await table.caller.ask(lambda: table.shared.api.get_room(table.host.who, table.room_id))
    expected, seen = _settings(before), _settings(after)
    table.findings.require(
        seen == expected, Check.ILLEGAL_REFUSED, "a refused call changed the room", expected, seen
    )


async def act_as_host(occasion: Occasion) -> None:
    """A guest makes one of the host's calls, or the host invites without an account."""
    table, api, room_id = occasion.table, occasion.table.shared.api, occasion.table.room_id
    occasion.release()
    before = await table.caller.ask(lambda: api.get_room(table.host.who, room_id))
    guests = [info for info in before.seat_list if info.profile_id != before.host_profile_id]
    players = {player.who.profile_id: player.who for player in table.players}
    ours = [(players[info.profile_id], info.seat) for info in guests if info.profile_id in players]
    if not ours:
        raise NotNow
    guest, seat = occasion.rng.choice(ours)
    # Which of two faults is named first during a hand is not part of the contract.
    not_host = ("not_host", "hand_in_progress") if before.status == "playing" else ("not_host",)
    tries: list[tuple[str, Callable[[], Awaitable[object]], tuple[str, ...]]] = [
        ("a guest locked the room", lambda: api.change_room(guest, room_id, locked=True), not_host),
        ("a guest set a seat", lambda: api.set_seat(guest, room_id, seat, "easy"), not_host),
        ("a guest started a hand", lambda: api.start(guest, room_id), not_host),
        (
            "a profile with no account sent an invite",
            lambda: api.invite(table.host.who, room_id, guest.profile_id),
            ("account_required",),
        ),
    ]
    what, call, due = occasion.rng.choice(tries)
    await provoke(table, what, call, *due)
    await _judge_unchanged(table, before)


class _Eavesdropper(HubListener):
    def __init__(self) -> None:
        self.pushes: list[str] = []

    def on_push(self, target: str, arguments: Raw) -> None:
        self.pushes = [*self.pushes[:9], target[:64]]


async def intrude(occasion: Occasion) -> None:
    """Someone who does not sit at the table asks for its room and replay, enters it and acts."""
    table, shared = occasion.table, occasion.table.shared
    api, outsider, room_id = shared.api, shared.outsider, table.room_id
    assert outsider is not None
    occasion.release()
    before = await table.caller.ask(lambda: api.get_room(table.host.who, room_id))
    if not before.is_public:
        await provoke(
            table, "an outsider read a private room", lambda: api.get_room(outsider, room_id), NOT_FOUND
        )
    if not before.spectators:
        what = "an outsider watched a room that takes no spectators"
        await provoke(table, what, lambda: api.watch(outsider, room_id), "spectators_off")
    if finished := table.last_closed:
        await provoke(
            table, "an outsider read a replay", lambda: api.replay(outsider, room_id, finished), NOT_FOUND
        )
    await _intrude_on_hub(occasion)
    await _judge_unchanged(table, before)


async def _intrude_on_hub(occasion: Occasion) -> None:
    table, shared = occasion.table, occasion.table.shared
    assert shared.outsider is not None
    listener, began, setup = _Eavesdropper(), shared.clock(), shared.seats
    action = shared.game.illegal_actions(occasion.player.at.view, occasion.rng)[0]
    try:
        connection = await HubConnection.open(
            setup.session,
            setup.hub_url,
            headers=shared.outsider.headers,
            listener=listener,
            settings=setup.settings,
        )
        try:
            hub = RoomsHub(connection)
            entered = await hub.enter(table.room_id)
            acted = await hub.act(table.room_id, action)
            readied = await hub.next(table.room_id)
        finally:
            await connection.close()
    except (ConnectFailed, HubError, ContractMismatch) as error:
        blame_error(shared, table.findings, error, began)
        raise NotNow from error
    except CallLost as lost:
        blame_disconnect(shared, table.findings, lost.end, began)
        raise NotNow from lost
    if entered is not None or listener.pushes:
        problem = "an outsider entered the room, or was sent its pushes"
        table.findings.broke(Breach(Check.ILLEGAL_REFUSED, problem, None, listener.pushes))
    unloaded = ("room_not_found",) if shared.disturbances.rooms_may_be_loading(began) else ()
    judge_refusal(table, "an outsider acted", acted, ("not_seated", "hand_in_progress", *unloaded))
    # Next does nothing outside `between`, so it may say nothing too.
    if readied is not None:
        judge_refusal(table, "an outsider said Next", readied, ("not_seated", *unloaded))
