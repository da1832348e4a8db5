"""What real phones do to a table."""

import asyncio

from botclients.rooms import SeatState
from botclients.signalr import HubConnection
from harness.checks.deadlines import DELIVERY_S, FOLLOW_UP_S
from harness.checks.record import Absence
from harness.engine.leaving import leave_seat
from harness.engine.presence import Presence, Unanswered
from harness.faults.catalog import Moment
from harness.faults.conduct import NotNow, Occasion

SLOW_LINK_S = (0.05, 0.25)
SLOW_LINK_MOVES = 12
# A real server stops writing to a client after 100,000 unacknowledged bytes, some 120 views.
STALL_WITHIN_MOVES = 400
STALL_S = 3.0


def _reach_the_moment(occasion: Occasion) -> HubConnection:
    player = occasion.player
    if not player.seated or player.seat.connection is None:
        raise NotNow
    if (
        occasion.moment is Moment.IN_FLIGHT
        and player.seat.can_act
        and player.shared.game.may_act(player.seat.view)
    ):
        player.act_now()
    return player.seat.connection


async def _until_back(occasion: Occasion) -> None:
    await occasion.table.until(lambda: occasion.player.seated)


async def _pass_time(occasion: Occasion, seconds: float) -> None:
    """Ends early if the run does."""
    await occasion.table.until(lambda: occasion.table.shared.finishing, seconds)


async def blip(occasion: Occasion) -> None:
    """The socket is cut, and the connection resumed."""
    connection = _reach_the_moment(occasion)
    if not connection.stateful:
        raise NotNow
    connection.drop_socket()
    await _until_back(occasion)


async def change_network(occasion: Occasion) -> None:
    """The connection is gone without a word, and a fresh one replaces it."""
    _reach_the_moment(occasion)
    occasion.table.ease_off(occasion.table.record.timers.stateful_hold)
    occasion.player.seat.go_away()
    occasion.player.seat.connect()
    await _until_back(occasion)


async def lock_screen(occasion: Occasion) -> None:
    """The socket stays open and silent, sometimes for longer than the server waits for it."""
    player, timers = occasion.player, occasion.table.record.timers
    connection = _reach_the_moment(occasion)
    player.set_slow(True)
    player.expects_drop = True
    locked_for = occasion.rng.uniform(0.1, 1.4) * timers.client_timeout
    occasion.table.ease_off(locked_for + timers.stateful_hold)
    connection.suspend()
    try:
        await _pass_time(occasion, locked_for)
    finally:
        connection.wake()
    # An answered call shows that the connection lived, and that all it had missed is read.
    try:
        await player.call("enter", lambda hub: hub.enter(occasion.table.room_id))
        occasion.table.record.nudged_at = player.shared.clock()
    except Unanswered:
        await _until_back(occasion)
    finally:
        player.expects_drop = False
        player.set_slow(False)


async def stay_away(occasion: Occasion) -> None:
    """Away past the grace period: a server bot takes the seat, and the player takes it back."""
    table, player = occasion.table, occasion.player
    record, timers, hand = table.record, table.record.timers, table.record.latest
    connection = _reach_the_moment(occasion)
    if hand is None:
        raise NotNow
    unnoticed_for = timers.stateful_hold if connection.stateful else 0.0
    absence = record.absence = Absence(
        player.who.profile_id, hand.number, player.shared.clock(), unnoticed_for
    )
    table.ease_off(unnoticed_for)
    player.seat.go_away()
    try:
        longest = 2 * (unnoticed_for + timers.grace) + FOLLOW_UP_S
        if len(table.presences) == 1:  # nobody is left to see the takeover
            record.absence = None
            await _pass_time(occasion, longest / 2)
        else:
            await table.until(lambda: absence.taken_over or record.absence is None or hand.over, longest)
            moves = hand.moves
            await table.until(
                lambda: not absence.taken_over or hand.over or hand.moves > moves + 4, timers.grace
            )
    finally:
        record.absence = None
    player.seat.connect()
    await _until_back(occasion)


async def connect_twice(occasion: Occasion) -> None:
    """The same profile opens the table in a second place. Closing that must not cost it the seat."""
    table = occasion.table
    _reach_the_moment(occasion)
    second = Presence(table, occasion.player.who)
    try:
        occasion.release()
        await table.until(lambda: second.seated)
        await table.until(lambda: second.at.views > 6 or not table.hand_is_live, FOLLOW_UP_S)
    finally:
        await second.close()


async def leave_mid_hand(occasion: Occasion) -> None:
    """A server bot finishes the seat's hand, and a newcomer takes the seat afterwards."""
    table, player = occasion.table, occasion.player
    if len(table.players) < 2 or not table.hand_is_live:
        raise NotNow
    table.record.nudged_at = player.shared.clock()
    await player.close()
    await leave_seat(table, player.who)
    table.return_identity(player.who)


async def oversleep(occasion: Occasion) -> None:
    """The player lets the turn timer play. Half the time a neighbour enters again meanwhile."""
    table, player = occasion.table, occasion.player
    record, room = table.record, table.record.room
    if room is None or not room.turn_seconds or not player.seated:
        raise NotNow
    position, neighbours = record.position, [it for it in table.players if it is not player]

    def moved() -> bool:
        return record.position != position

    # As late as is safe, so that a timer which starts again is plainly late.
    nudge_in = record.moved_at + room.turn_seconds - DELIVERY_S / 2 - player.shared.clock()
    if neighbours and occasion.rng.random() < 0.5 and nudge_in > 0 and not await table.until(moved, nudge_in):
        neighbour = occasion.rng.choice(neighbours)
        if neighbour.seated:
            await neighbour.enter_again()
    await table.until(lambda: moved() or record.late_turn == position, 2 * room.turn_seconds + FOLLOW_UP_S)


async def slow_link(occasion: Occasion) -> None:
    """Delay and jitter each way for a few moves. These round trips stay out of the server's figures."""
    table, player = occasion.table, occasion.player
    connection = _reach_the_moment(occasion)
    jitter, views = table.shared.rng("link", table.number), player.at.views
    player.set_slow(True)
    connection.slow_down(lambda: jitter.uniform(*SLOW_LINK_S))
    try:
        occasion.release()
        enough = views + SLOW_LINK_MOVES
        await table.until(lambda: player.at.views >= enough or not table.hand_is_live, 4 * FOLLOW_UP_S)
    finally:
        connection.slow_down(None)
    await asyncio.sleep(2 * SLOW_LINK_S[1])  # what is on its way still takes its time
    player.set_slow(False)


async def stop_acking(occasion: Occasion) -> None:
    """The phone plays on and acknowledges nothing, until its whole table has stalled for a while."""
    table, player, clock = occasion.table, occasion.player, occasion.table.shared.clock
    connection = _reach_the_moment(occasion)
    enough = player.at.views + STALL_WITHIN_MOVES

    def stalled_for() -> float:
        return max((clock() - it.seat.sent.sent_at for it in table.players if it.seat.sent), default=0.0)

    table.conduct.outlasts_hands = table.stalled_on_purpose = player.expects_drop = True
    player.set_slow(True)
    connection.withhold_acks(True)
    try:
        occasion.release()
        while (
            player.at.views < enough and player.seat.state is SeatState.SEATED and not table.shared.finishing
        ):
            # The phone's own calls, and a Next, can be the ones that block.
            stall = max(stalled_for(), clock() - table.record.moved_at - table.think[1])
            if stall >= STALL_S:
                table.shared.meter.time("neighbour_stall", stall)
                break
            await _pass_time(occasion, 0.1)
    finally:
        connection.withhold_acks(False)
        await asyncio.sleep(0 if table.leaving else DELIVERY_S)
        player.expects_drop = False
        player.set_slow(False)
        table.end_stall()
