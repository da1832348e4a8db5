"""Follows the Room pushes: deals, the ends of hands, and who plays each seat."""

from botclients.rooms import Room
from harness.judge.checks import entry_views, people, timers
from harness.judge.checks.connections import CONTRACT
from harness.judge.checks.restarts import SEAT_BACK, SPECTATORS
from harness.judge.checks.room_model import ROOM_STATE
from harness.judge.checks.scores import SERIES_SCORE
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import Entered, Role, RoomPushed
from harness.judge.state import Hand

# Hands can pass unaudited while every seat is away. A server that skips further than this is not followed.
MOST_OPEN_HANDS = 64


@on(RoomPushed)
def _take_room(judge: Judge, it: RoomPushed) -> None:
    state, room = judge.state, it.room
    client = state.clients[it.connection]
    # The connections that are pushed the same bytes share one Room.
    if room is not state.room:
        if not people.is_coherent(judge, room):
            problem = "a Room's seatList, handSeats and hand do not fit together"
            judge.report_and_give_up(Violation(CONTRACT, problem, seen=room, connection=client.number))
            return
        _keep_if_furthest(judge, it)
    if room.hand > state.latest and people.sits_out(judge, room):
        _move_on(judge, room)
    elif room.hand > state.latest:
        _open_hand(judge, room)
    if (hand := state.hands.get(room.hand)) is not None and not hand.audited:
        _update_hand(hand, room)
        # The host may have made the room larger or smaller since, and its scores with it.
        resized = len(room.scores) == len(room.seat_list) != len(hand.scores_after or ())
        if room.status == "between" and room.scores != hand.scores_after and not resized:
            problem = f"two Room pushes after hand {hand.number} give different scores"
            judge.report(Violation(SERIES_SCORE, problem, hand.scores_after, room.scores, client.number))
    holders = {info.profile_id for info in room.seat_list if info.bot is None}
    for each in state.clients.values():
        each.holds_seat_from = each.holds_seat_from if each.profile in holders else None
    timers.judge_takeover(judge, client, room)


def _keep_if_furthest(judge: Judge, it: RoomPushed) -> None:
    """Each connection gets every push, and a slow one gets them late."""
    state, room, before = judge.state, it.room, judge.state.room
    if before is None or room.progress() > before.progress():
        state.room, state.moved_at = room, it.at
    elif room.progress() == before.progress():
        state.room = room
        if _occupants(room) != _occupants(before):
            state.nudged_at = it.at


def _occupants(room: Room) -> list[tuple[str | None, str | None]]:
    return [(info.profile_id, info.bot) for info in room.seat_list]


def _move_on(judge: Judge, room: Room) -> None:
    state = judge.state
    if (last := state.hand) is not None:
        last.closed = True
        if last.audited:
            del state.hands[last.number]
    state.latest = room.hand


def _open_hand(judge: Judge, room: Room) -> None:
    state, last = judge.state, judge.state.hand
    profiles = [room.seat_list[seat].profile_id for seat in room.hand_seats]
    if judge.setup.live_checks:
        plays_on = last is not None and last.number == room.hand - 1 and last.over
        judge.followers[room.hand] = judge.game.follow(room.options, last.view if last and plays_on else None)
    _move_on(judge, room)
    if len(state.hands) >= MOST_OPEN_HANDS:
        judge.followers.pop(state.hands.pop(min(state.hands)).number, None)
    state.hands[room.hand] = Hand(
        number=room.hand,
        room_seats=list(room.hand_seats),
        profiles=profiles,
        ours=frozenset(seat for seat, profile in enumerate(profiles) if profile in state.profiles),
        options=room.options,
        turn_ms=room.turn_seconds * 1000,
        turn_not_before=state.deal_not_before,
        dealt_at=state.now,
        host=room.host_profile_id,
        scores_before=list(room.scores) if room.status == "playing" else None,
    )


def _update_hand(hand: Hand, room: Room) -> None:
    if hand.scores_after is not None:
        return
    seats = [room.seat_list[seat] for seat in hand.room_seats if seat < len(room.seat_list)]
    for game_seat, info in enumerate(seats):
        if info.bot is not None or info.profile_id != hand.profiles[game_seat]:
            hand.covered |= {game_seat}
    if room.status == "between":
        hand.closed, hand.scores_after = True, list(room.scores)


@on(Entered)
def _judge_entry(judge: Judge, it: Entered) -> None:
    client, room = judge.state.clients[it.connection], it.room
    if not judge.setup.live_checks:
        return
    if room.hand:
        entry_views.judge_entry(judge, client, it)
    if client.role is Role.WATCHER:
        problem = "a watcher entered, and is not among the room's watchers"
        judge.require(client.profile in room.watchers, SPECTATORS, problem, client.profile, room.watchers)
        return
    own = next((info for info in room.seat_list if info.profile_id == client.profile), None)
    check = SEAT_BACK if client.entries else ROOM_STATE
    judge.ran(check)
    holds_seat = own is not None and own.bot is None and own.connected
    client.holds_seat_from = client.position if holds_seat and it.got_view else None
    if not holds_seat:
        problem = "after Enter the player does not hold their seat, connected and with no server bot"
        judge.report(Violation(check, problem, client.profile, room.seat_list, client.number))
