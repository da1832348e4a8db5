"""Looks at a table about once a second, for what should have happened by now and has not."""

from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from botclients.rooms import Refused, SeatState
from harness.base.meter import Family
from harness.checks import deadlines
from harness.checks.actions import judge_unplayed
from harness.checks.catalog import Check
from harness.checks.record import Breach, HandRecord
from harness.engine.caller import NOT_FOUND
from harness.engine.presence import Presence, Unanswered
from harness.engine.shared import TableLost
from harness.engine.table import Phase, Table


def inspect(table: Table, now: float) -> None:
    if table.leaving or table.caller.lost is not None:
        return
    for presence in table.presences:
        if presence.seat.state is not SeatState.SEATED:
            _judge_recovery(table, presence, now)
    record, calm_since = table.record, table.calm_since(now)
    if record.live_checks:
        deadlines.judge_absence(record, now, calm_since)
    if now - max(record.moved_at, calm_since) < deadlines.DELIVERY_S:
        return
    if record.live_checks and record.latest is not None:
        deadlines.judge_turn_timer(record, now, calm_since)
        judge_unplayed(record, record.latest, now - deadlines.FOLLOW_UP_S)
    if table.phase in (Phase.DEALING, Phase.PLAYING) and not table.probing:
        _judge_standstill(table, now, calm_since)


def _judge_recovery(table: Table, presence: Presence, now: float) -> None:
    shared = table.shared
    waited = shared.disturbances.waited(presence.lost_at, now)
    if presence.seat.state is SeatState.AWAY or waited <= shared.plan.recovery_s:
        return
    shared.meter.count(Family.RECONNECTS, "failed")
    problem = f"a seat is still {presence.seat.state} after {waited:.0f} s"
    if shared.hit_local_limit_at > presence.lost_at:
        table.lose(f"{problem}, because the generator ran into a limit of this machine")
    else:
        table.findings.ran(Check.RECOVERY)
        table.fail(Breach(Check.RECOVERY, problem, viewpoint=presence.at))


def _judge_standstill(table: Table, now: float, calm_since: float) -> None:
    record, hand = table.record, table.record.latest
    patience = table.think[1] + (0 if table.hand_is_live else record.timers.next_hand)
    if hand is not None and deadlines.hand_left_open(record, now, calm_since):
        _probe(table, _ask_why_open(table, hand))
    elif (still := deadlines.stuck_for(record, now, calm_since, patience)) is not None:
        problem = f"the table has stood still for {still:.0f} s at hand {record.position[0]}"
        if hand is not None and hand.spoiled and not hand.closed:
            table.lose(f"{problem}, after a violation")
        else:
            table.fail(Breach(Check.TABLE_MOVES, problem, move=record.position[1]))
    elif record.live_checks and table.probed_at != record.position:
        behind = [it for it in table.presences if deadlines.left_behind(record, it.at, now, calm_since)]
        if behind:
            table.probed_at = record.position
            _probe(table, _ask_for_view(table, behind[0]))


def _probe(table: Table, question: Coroutine[Any, Any, None]) -> None:
    async def ask() -> None:
        try:
            await question
        except TableLost as lost:
            table.lose(str(lost))
        finally:
            table.probing = False

    table.probing = True
    table.shared.spawn(ask())


async def _ask_for_view(table: Table, presence: Presence) -> None:
    """A late view would come before the view of an Enter sent now, so one view alone proves a lost one."""
    at = presence.at
    views, connection_id, due = at.views, at.connection_id, table.record.position
    with suppress(Unanswered):
        await presence.enter_again()
        if at.connection_id == connection_id and at.views == views + 1 and not table.leaving:
            problem = f"a connected seat was never sent the view of hand {due[0]} move {due[1]}"
            table.findings.broke(Breach(Check.VIEW_DELIVERY, problem, viewpoint=at, hand=due[0], move=due[1]))


async def _ask_why_open(table: Table, hand: HandRecord) -> None:
    api, who = table.shared.api, table.host.who
    room = await table.caller.ask(lambda: api.get_room(who, table.room_id))
    if hand.closed or table.leaving:
        return
    if (room.hand, room.status) != (hand.number, "playing"):
        if not await table.until(lambda: hand.closed, deadlines.FOLLOW_UP_S) and table.all_seated:
            problem = f"hand {hand.number} ended, and no Room push said so"
            table.fail(Breach(Check.TABLE_MOVES, problem, hand=hand.number))
        return
    try:
        await table.caller.ask(lambda: api.replay(who, table.room_id, hand.number), {NOT_FOUND})
    except Refused:
        check, stored = Check.HAND_CLOSES, "has no replay"
    else:
        check, stored = Check.SERIES_KEPT, "has its replay, but is missing from the scores"
    if not hand.closed:
        table.findings.ran(check)
        problem = f"the view of hand {hand.number} is over, the room is still playing, and the hand {stored}"
        table.fail(Breach(check, problem, "between", room.status, hand=hand.number, move=hand.moves))
