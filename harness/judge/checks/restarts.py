"""What a restarted server owes a table: its room, as it was, to whoever enters."""

from typing import Any

from msgspec import Struct

from botclients.game import options_of
from botclients.rooms import SeatState, ViewPush
from botclients.signalr import EndReason
from harness.base.meter import Family
from harness.formats.summary import Ground
from harness.judge.check import Check
from harness.judge.checks.connections import RECOVERY, RECOVERY_DELAYS
from harness.judge.checks.referee import VIEWS_AGREE
from harness.judge.excuses import DEPLOY, LOADING_S, ROOM_LOADING, WATCHER_FORGOTTEN
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import (
    CallRefused,
    CallSent,
    ClientRemoved,
    ConnectionEnded,
    DeployBegan,
    Entered,
    Link,
    NotLetIn,
    Role,
    SeatChanged,
)
from harness.judge.state import Client, Hand
from harness.judge.tolerances import FOLLOW_UP_S

SEAT_BACK = Check("seat-back", "A returning player gets the seat back")
SPECTATORS = Check("spectators", "A watcher is admitted, also again after a restart")
ENTER_AFTER_RESTART = Check(
    "enter-after-restart", "A restarted server lets a player enter the room at the first try", narrow=True
)
ROOM_KEPT = Check(
    "room-kept",
    "A room whose house rules were just changed is the same after a restart",
    narrow=True,
    applies_to=lambda game: len(game.option_sets()) > 1,
)

# A longer recovery deadline also gives the loading of rooms longer to stand still.
LOADING_SHARE_OF_RECOVERY = 1 / 6
_ENDS_OF_A_STOP = (EndReason.LOST, EndReason.SERVER_CLOSED)


class TurnedAway(Struct):
    since: float
    after_restart: bool


class RestartNotes(Struct):
    cut_off: set[int] = set()  # connections that a deploy has ended, until they are seated again
    turned_away: dict[int, TurnedAway] = {}  # by connection, until Enter gives it the room
    missing_since: float | None = None  # when a player first got null, if nobody has entered since
    # The latest hand and the house rules of our last change, unless it was refused.
    asked: tuple[int, dict[str, Any]] | None = None
    changed_after: int = 0  # the hand after which the latest deploy found the rules changed, if it did


@on(CallSent, "change_room")
def _change_sent(judge: Judge, it: CallSent) -> None:
    notes, fields = judge.notes(RestartNotes), it.call.arguments[-1]
    if isinstance(fields, dict) and "options" in fields:
        notes.asked = (judge.state.latest, fields["options"])
        if judge.state.disturbances.server_down and _rules_differ(judge):
            notes.changed_after = judge.state.latest


@on(CallRefused, "change_room")
def _change_refused(judge: Judge, it: CallRefused) -> None:
    """The push of an accepted change may die with the server, so only a refusal ends the doubt."""
    if not it.will_retry:
        judge.notes(RestartNotes).asked = None


@on(DeployBegan)
def _deploy_began(judge: Judge, it: DeployBegan) -> None:
    if it.service is None:
        judge.notes(RestartNotes).changed_after = judge.state.latest if _rules_differ(judge) else 0


def _rules_differ(judge: Judge) -> bool:
    """Whether the room is between hands, and may have other house rules than its last hand had."""
    hand, room, asked = judge.state.hand, judge.state.room, judge.notes(RestartNotes).asked
    if hand is None or room is None or not hand.closed:
        return False
    return room.options != hand.options or bool(
        asked and asked[0] == hand.number and asked[1] != hand.options
    )


def _met_just_changed(judge: Judge) -> bool:
    return 0 < judge.notes(RestartNotes).changed_after == judge.state.latest


def _is_back_from_restart(judge: Judge, client: Client) -> bool:
    loading = client.tried_at <= ROOM_LOADING.until(judge.state, judge.setup)
    return loading or client.number in judge.notes(RestartNotes).cut_off


@on(ConnectionEnded)
def _connection_ended(judge: Judge, it: ConnectionEnded) -> None:
    client = judge.state.clients[it.connection]
    by_deploy = (
        it.reason in _ENDS_OF_A_STOP
        and not it.final
        and client.heard_at <= DEPLOY.until(judge.state, judge.setup)
    )
    if by_deploy and client.seat is not None:
        judge.notes(RestartNotes).cut_off.add(it.connection)


@on(SeatChanged)
@on(ClientRemoved)
def _forget(judge: Judge, it: SeatChanged | ClientRemoved) -> None:
    if isinstance(it, ClientRemoved) or it.state in (SeatState.SEATED, SeatState.AWAY):
        notes = judge.notes(RestartNotes)
        notes.cut_off.discard(it.connection)
        notes.turned_away.pop(it.connection, None)


def _has_long_been_loaded(judge: Judge) -> bool:
    """Whether another seat has been in the restarted server's room for longer than any answer may take."""
    it = judge.state.disturbances
    since = [other.prompt_since for other in judge.state.clients.values() if other.prompt_since is not None]
    latest = judge.state.now - FOLLOW_UP_S
    return (
        not it.server_down
        and it.paused_at < latest
        and any(it.server_returned_at <= at < latest for at in since)
    )


@on(NotLetIn)
def _not_let_in(judge: Judge, it: NotLetIn) -> None:
    state, notes = judge.state, judge.notes(RestartNotes)
    client = state.clients[it.connection]
    first = notes.turned_away.setdefault(
        client.number, TurnedAway(it.at, _is_back_from_restart(judge, client))
    )
    if client.role is not Role.WATCHER and client.link is Link.NORMAL and _has_long_been_loaded(judge):
        first.after_restart = False
    somebody_is_in = any(other.prompt_since is not None for other in state.clients.values())
    if client.role is Role.WATCHER or somebody_is_in or not first.after_restart or state.lost:
        return
    if notes.missing_since is None:
        notes.missing_since = it.at
    since = max(notes.missing_since, state.disturbances.room_loaded_at)
    allowed = max(LOADING_S, LOADING_SHARE_OF_RECOVERY * judge.setup.recovery_s)
    if judge.overdue("room", since, allowed, RECOVERY_DELAYS):
        judge.counts.meter.count(Family.RECONNECTS, "failed")
        problem = (
            f"the room is gone after a restart: Enter has given null for {it.at - notes.missing_since:.0f} s"
            " (if the server only loads slowly, raise --recovery-deadline)"
        )
        if _met_just_changed(judge):
            _lose_changed_room(judge, problem, client.number)
        elif judge.setup.people and (state.hand is None or state.hand.closed):
            problem += ". The server has lost it, unless its host removed the bots and left meanwhile"
            judge.counts.doubt(Ground.TABLES_LOST, problem)
            judge.give_up(problem)
        else:
            judge.ran(RECOVERY)
            judge.report_and_give_up(Violation(RECOVERY, problem, connection=client.number))


def explains_closing(judge: Judge, client: Client, reason: str) -> bool:
    """Reports a room that was closed because its last hand could not be played again under the new rules."""
    if ours := reason == "unavailable" and _met_just_changed(judge) and _is_back_from_restart(judge, client):
        _lose_changed_room(judge, "the room was closed as unavailable after a restart", client.number)
    return ours


def _lose_changed_room(judge: Judge, problem: str, connection: int) -> None:
    judge.ran(ROOM_KEPT)
    problem += f". Its house rules had been changed after hand {judge.state.latest}"
    judge.report_and_give_up(Violation(ROOM_KEPT, problem, connection=connection, hand=judge.state.latest))


@on(Entered)
def _entered(judge: Judge, it: Entered) -> None:
    """Only the entry tells a room that was not loaded yet from one that is gone."""
    client, notes = judge.state.clients[it.connection], judge.notes(RestartNotes)
    notes.missing_since, refused = None, notes.turned_away.pop(client.number, None)
    watches, cut_off = client.role is Role.WATCHER, client.number in notes.cut_off
    notes.cut_off.discard(client.number)
    if refused is None:
        if cut_off and not watches:
            judge.ran(ENTER_AFTER_RESTART)
    elif watches and refused.after_restart:
        judge.grant(WATCHER_FORGOTTEN)
    else:
        check = SPECTATORS if watches else ENTER_AFTER_RESTART if refused.after_restart else SEAT_BACK
        when = "after a restart" if refused.after_restart else "that no loading explains"
        problem = (
            f"Enter gave a {'watcher' if watches else 'player'} null {when}, and the room "
            f"{it.at - refused.since:.1f} s later. The platform's page stops at the null"
        )
        judge.ran(check)
        judge.report(Violation(check, problem, connection=client.number))


def _is_own_view(judge: Judge, hand: Hand, client: Client, seat: int | None) -> bool:
    room = judge.state.room
    return seat is None or room is None or room.seat_of(client.profile) in hand.room_seats[seat:][:1]


def keeps_ended_hand(judge: Judge, hand: Hand, client: Client, push: ViewPush) -> bool:
    """Judges a connection's first view of a hand that has closed, and returns whether it is that hand's."""
    notes, view, last = judge.notes(RestartNotes), push.view, hand.view
    # A deal raises `seq`, so only a restarted server shows a hand at 0.
    if push.seq or not hand.over or hand.disrupted:
        return True
    own = _is_own_view(judge, hand, client, view.seat)
    changed = own and hand.number == notes.changed_after
    if own and not changed and view.moves != last.moves:
        return True  # The order of views has checks of its own.
    judge.ran(check := ROOM_KEPT if changed else VIEWS_AGREE)
    if not own:
        wrong = "from another seat"
    elif not view.over:
        wrong = "as unfinished"
    elif (view.result, view.moves) != (last.result, last.moves):
        wrong = "with another result"
    elif options_of(view) != options_of(last):
        wrong = "under other house rules"
    else:
        notes.changed_after = 0  # The room has come through, so the change excuses nothing later.
        return True
    problem = f"after a restart the room shows hand {hand.number}, which had ended, {wrong}"
    problem += ". Its house rules had been changed since" if changed else ""
    expected, seen = ({"result": it.result, "options": options_of(it)} for it in (last, view))
    judge.report_once(hand, Violation(check, problem, expected, seen, client.number, hand.number))
    return False
