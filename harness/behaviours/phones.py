"""What real phones do to a table."""

import asyncio
import random
from contextlib import suppress

from botclients.rooms import RoomsHub, SeatState
from botclients.signalr import HubConnection
from harness.behaviours.behaviour import Skipped, behaviour
from harness.behaviours.context import Context, Moment, Player, Table, Unanswered
from harness.formats.summary import Obstacle
from harness.judge.observations import Link
from harness.judge.tolerances import DELIVERY_S, FOLLOW_UP_S

LONG_BLIP_S = 0.25
SLOW_LINK_S = (0.05, 0.25)
SLOW_LINK_MOVES = 12
# A real server stops writing to a client after 100,000 unacknowledged bytes, some 120 views.
STALL_WITHIN_MOVES = 400
STALL_S = 3.0
SECOND_SCREEN_VIEWS = 6
MOVES_BY_SERVER_BOT = 4


def _reach_the_moment(context: Context) -> HubConnection:
    player = context.player
    if not player.seated or player.seat.connection is None:
        raise Skipped("the player was not connected")
    if context.moment is Moment.IN_FLIGHT:
        player.act_now()
    return player.seat.connection


async def _until_back(context: Context) -> None:
    await context.table.until(lambda: context.player.seated)


async def _pass_time(table: Table, seconds: float) -> None:
    await table.until(lambda: table.run_is_ending, seconds)


@behaviour("blip", Moment.IN_FLIGHT, *Moment)
async def blip(context: Context) -> None:
    """The socket is cut, mostly straight after a call was sent, and the connection resumed."""
    connection = _reach_the_moment(context)
    if not connection.stateful:
        raise Skipped("the server offers no stateful reconnect", Obstacle.SERVER)
    if context.moment is not Moment.IN_FLIGHT and context.rng.random() < 0.5:
        method = RoomsHub.next if context.moment is Moment.BETWEEN_HANDS else RoomsHub.enter
        # The call is sent before this task first waits, and the cut comes then.
        asyncio.get_running_loop().call_soon(connection.drop_socket)
        with suppress(Unanswered):
            await context.player.call(method, context.table.room_id)
    else:
        connection.drop_socket()
    if context.moment is Moment.IN_FLIGHT and context.rng.random() < 0.5:
        # A resume is so quick that the server would hardly ever push anything while it has no socket.
        connection.suspend()
        try:
            await _pass_time(context.table, min(LONG_BLIP_S, context.table.timers.stateful_hold / 8))
        finally:
            connection.wake()
    await _until_back(context)


@behaviour("network-change", *Moment)
async def change_network(context: Context) -> None:
    """The connection is gone without a word, and a fresh one replaces it."""
    _reach_the_moment(context)
    context.table.ease_off(context.table.timers.stateful_hold)
    context.player.seat.go_away()
    context.player.seat.connect()
    await _until_back(context)


@behaviour("locked-screen", *Moment, waits_for_timers=True, timed_by=lambda it: it.client_timeout)
async def lock_screen(context: Context) -> None:
    """The socket stays open and silent, sometimes for longer than the server waits for it."""
    table, player = context.table, context.player
    connection = _reach_the_moment(context)
    locked_for = context.rng.uniform(0.1, 1.4) * table.timers.client_timeout
    table.ease_off(locked_for + table.timers.stateful_hold)
    player.set_link(Link.SILENT)
    connection.suspend()
    try:
        await _pass_time(table, locked_for)
    finally:
        connection.wake()
    try:
        # An answered call shows that the connection lived, and that all it had missed is read.
        await player.enter_again()
    except Unanswered:
        if player.seat.state is SeatState.STRANDED:
            player.seat.connect()  # The page does so whenever it is shown again.
        await _until_back(context)
    player.set_link(Link.NORMAL)


@behaviour("absence", Moment.OWN_TURN, waits_for_timers=True, timed_by=lambda it: it.stateful_hold + it.grace)
async def stay_away(context: Context) -> None:
    """Away past the grace period: a server bot takes the seat, and the player takes it back."""
    table, player, timers, hand = context.table, context.player, context.table.timers, context.table.hand
    connection = _reach_the_moment(context)
    assert hand is not None

    def taken_over() -> bool:
        seats = table.room.seat_list if table.room else []
        return any(info.profile_id == player.who.profile_id and info.bot for info in seats)

    unnoticed_for = timers.stateful_hold if connection.stateful else 0.0
    longest = 2 * (unnoticed_for + timers.grace) + FOLLOW_UP_S
    table.ease_off(unnoticed_for)
    player.seat.go_away()
    if len(table.clients) == 1:  # nobody is left to see the takeover
        await _pass_time(table, longest / 2)
    elif await table.until(lambda: taken_over() or hand.over, longest):
        enough = hand.moves + MOVES_BY_SERVER_BOT
        await table.until(lambda: hand.over or hand.moves > enough, timers.grace)
    player.seat.connect()
    await _until_back(context)


@behaviour("second-connection", *Moment)
async def connect_twice(context: Context) -> None:
    """The same profile opens the table in a second place. Closing that must not cost it the seat."""
    table = context.table
    _reach_the_moment(context)
    second = table.open_second_screen(context.player.who)
    try:
        context.player.release()
        await table.until(lambda: second.seated)
        await table.until(lambda: second.views > SECOND_SCREEN_VIEWS or not table.hand_is_live, FOLLOW_UP_S)
    finally:
        await second.close()


@behaviour("leave", Moment.OWN_TURN, needs_outsider=True)
async def leave_mid_hand(context: Context) -> None:
    """A server bot finishes the seat's hand, and a newcomer takes the seat afterwards."""
    table, player = context.table, context.player
    if len(table.players) < 2:
        obstacle = Obstacle.TABLE if table.kind.players < 2 else Obstacle.MOMENT
        raise Skipped("the last player's leaving would close the room", obstacle)
    await player.close()
    await table.leave(player.who)


def _easy_bot_might_chop(table: Table, player: Player) -> bool:
    room = table.room
    if room is None or not room.turn_seconds:
        return False
    return any(
        room.seat_list[room_seat].bot == "easy" and table.game.might_interrupt(player.view, seat)
        for seat, room_seat in enumerate(room.hand_seats[: player.view.seats])
    )


@behaviour("oversleep", Moment.OWN_TURN, waits_for_timers=True, cue=_easy_bot_might_chop)
async def oversleep(context: Context) -> None:
    """The player lets the turn timer play. Meanwhile something may happen that must not restart it."""
    table, room, hand = context.table, context.table.room, context.table.hand
    assert room is not None and hand is not None
    if not room.turn_seconds:
        raise Skipped("the turn timer is off", Obstacle.TABLE)
    moves, neighbours = hand.moves, [it for it in table.players if it is not context.player]

    def moved() -> bool:
        return hand.moves != moves or hand.closed

    # It comes as late as is safe, so that a timer which starts again is plainly late.
    pause = table.moved_at + room.turn_seconds - DELIVERY_S / 2 - table.now()
    disturb = context.rng.choice((None, _enter_again, _look_from_second_screen, _be_refused))
    if neighbours and disturb and pause > 0 and not await table.until(moved, pause):
        await disturb(context, context.rng.choice(neighbours))
    await table.until(moved, room.turn_seconds + table.timers.poll + 2 * DELIVERY_S)


async def _enter_again(context: Context, neighbour: Player) -> None:
    if neighbour.seated:
        await neighbour.enter_again()


async def _look_from_second_screen(context: Context, neighbour: Player) -> None:
    second = context.table.open_second_screen(neighbour.who)
    try:
        await context.table.until(lambda: second.seated)
    finally:
        await second.close()


async def _be_refused(context: Context, _: Player) -> None:
    """A malformed action is refused alike whether or not the timer has played by then."""
    if context.player.seat.can_act and context.player.view is not None:
        context.player.send({}, provoked=True)


@behaviour("slow-link", Moment.OWN_TURN)
async def slow_link(context: Context) -> None:
    """Delay and jitter each way for a few moves. These round trips stay out of the server's figures."""
    table, player = context.table, context.player
    connection = _reach_the_moment(context)
    # The number of messages depends on timing, so their delays must not come from the table's own generator.
    jitter, enough = random.Random(context.rng.random()), player.views + SLOW_LINK_MOVES
    player.set_link(Link.SLOW)
    connection.slow_down(lambda: jitter.uniform(*SLOW_LINK_S))
    try:
        player.release()
        await table.until(lambda: player.views >= enough or not table.hand_is_live, 4 * FOLLOW_UP_S)
    finally:
        connection.slow_down(None)
    await asyncio.sleep(2 * SLOW_LINK_S[1])  # what is on its way still takes its time
    player.set_link(Link.NORMAL)


@behaviour("stall", Moment.OWN_TURN, outlasts_hands=True)
async def stop_acking(context: Context) -> None:
    """The phone plays on and acknowledges nothing, until its whole table has stalled for a while."""
    table, player = context.table, context.player
    connection = _reach_the_moment(context)
    if not connection.stateful:
        raise Skipped("the server offers no stateful reconnect", Obstacle.SERVER)
    enough = player.views + STALL_WITHIN_MOVES

    def stalled_for() -> float:
        # The phone's own calls, and a Next, can be the ones that block.
        sent = [it.seat.sent.sent_at for it in table.players if it.seat.sent]
        return table.now() - min([table.moved_at + table.think[1], *sent])

    player.set_link(Link.NO_ACKS)
    connection.withhold_acks(True)
    try:
        player.release()
        while player.views < enough and player.seated and not table.run_is_ending:
            if (stall := stalled_for()) >= STALL_S:
                table.measure("neighbour_stall", stall)
                break
            await _pass_time(table, 0.1)
    finally:
        connection.withhold_acks(False)
    await asyncio.sleep(DELIVERY_S)
    player.set_link(Link.NORMAL)
