"""Takes in each view: refereed, in order, none missing, and from a server that has not restarted."""

import math

from botclients.rooms import ViewPush
from harness.judge.check import Check, Together
from harness.judge.checks import actions, referee, restarts, server_bots, timers
from harness.judge.checks.actions import ACTION_KEPT
from harness.judge.checks.connections import SERVER_STAYS_UP
from harness.judge.checks.referee import REFEREE, VIEW_DELIVERY, VIEWS_AGREE
from harness.judge.checks.secrecy import HIDDEN_CARDS
from harness.judge.copies import JudgedMove
from harness.judge.excuses import DEPLOY
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import HandEnded, Role, ViewPushed
from harness.judge.state import Client, Hand, Position

VIEW_ORDER = Check(
    "view-order",
    "Hand and move numbers never go back, and `seq` rises by one with each",
    always_promised=True,
)
SHORTEST_TURN_S = 1
_OF_A_NEW_MOVE = Together(REFEREE, VIEW_ORDER, VIEW_DELIVERY)
_OF_A_KNOWN_MOVE = Together(*_OF_A_NEW_MOVE.checks, VIEWS_AGREE)
_OF_A_COPY = Together(*_OF_A_KNOWN_MOVE.checks, HIDDEN_CARDS)


@on(ViewPushed)
def _take_view(judge: Judge, it: ViewPushed) -> bool:
    state, push, number = judge.state, judge.push, it.hand
    client, hand, view = state.clients[it.connection], state.hands.get(number), push.view
    position, before = (number, view.moves), (number, view.moves - 1)
    follows = client.position == before
    client.heard_at = it.at
    if judge.setup.live_checks:
        follower = judge.followers.get(number)
        if follows and hand is not None and follower is not None and _is_usual(client, push):
            judge.checked[_OF_A_NEW_MOVE if view.moves > hand.moves else _OF_A_KNOWN_MOVE] += 1
            found = follower.observe(view, push.events)
            if found is None and hand.disputed_move is None:
                judge.move = JudgedMove(
                    state, judge.checked, _OF_A_COPY, follower, push.events, before, position
                )
            elif not referee.settles(judge, hand, client, push, found):
                _reject(judge, hand, client, push)
                return False
        elif not _accepts_unusual(judge, hand, client, push, position):
            return False
        if push.turn_ms is not None and hand is not None:
            if view.over or not hand.turn_ms or push.turn_ms > hand.turn_ms:
                judge.move = None
                timers.report_too_much_time(judge, hand, client, push)
            elif not push.events and position == state.position:
                timers.judge_time_left(judge, hand, client, push.turn_ms)
    if hand is not None:
        if view.moves > hand.moves:
            _advance(judge, hand, client, push)
        if push.events and view.moves not in hand.seen_places:
            actions.judge_move(judge, hand, push, client.view if follows else None)
    if client.attempt is not None:
        client.attempt.take_view(number, view)
    # One who joins during a hand is shown the table once, and then nothing until the next deal.
    client.position = position if view.seat is not None or client.role is Role.WATCHER else None
    client.view, client.view_hand = view, number
    client.seq, client.rejections = push.seq, 0
    client.views += 1
    return hand is not None and view.moves in hand.seen_places


def _is_usual(client: Client, push: ViewPush) -> bool:
    """Nearly every view of the next move is such, which leaves only the referee to ask."""
    return push.seq == client.seq + 1 and push.view.seat == client.view.seat and push.events != []


def _accepts_unusual(
    judge: Judge, hand: Hand | None, client: Client, push: ViewPush, position: Position
) -> bool:
    """Assumes nothing of the view. It may be a deal, the answer to an Enter, or out of order."""
    if push.seq < client.seq or client.position is None:
        _judge_seq(judge, client, push.seq)
        if hand is not None and hand.closed and not restarts.keeps_ended_hand(judge, hand, client, push):
            client.position, client.seq = None, push.seq
            return False
    follower = judge.followers.get(position[0])
    accepted = hand is None or follower is None or referee.accepts(judge, hand, follower, client, push)
    if not (accepted and _is_in_order(judge, hand, client, position, bool(push.events))):
        _reject(judge, hand, client, push)
        return False
    if (push.seq != client.seq + 1 or position == client.position) and client.position is not None:
        _judge_rise(judge, hand, client, position, push.seq)
    return True


def _reject(judge: Judge, hand: Hand | None, client: Client, push: ViewPush) -> None:
    referee.reject(judge, hand, client)
    client.seq = push.seq


def _advance(judge: Judge, hand: Hand, client: Client, push: ViewPush) -> None:
    state, view = judge.state, push.view
    if hand.number == state.latest:
        if state.now - state.moved_at > SHORTEST_TURN_S:
            timers.judge_turn(judge, moved=True)
        if hand.covered:
            server_bots.judge_turn(judge, hand, moved=True)
        # To a connection that came later, a hand's first view is that of its Enter, with less time left.
        heard_deal = view.moves == 0 and (client.prompt_since or math.inf) <= hand.dealt_at
        if (push.events or heard_deal) and judge.setup.live_checks:
            timers.judge_new_turn(judge, hand, push)
        state.moved_at = state.now
    if view.moves > 0 and (view.moves != hand.moves + 1 or not push.events):
        # A grace period may have been running since before the last move that we saw.
        away = [it.last_prompt_at for it in state.clients.values() if it.seat and it.prompt_since is None]
        hand.unwatched.append((view.moves, state.now - min([hand.turn_not_before, *away])))
    hand.moves, hand.view, hand.stalled_by_us = view.moves, view, False
    if view.over:
        hand.ended_near_kill = _was_cut_in_last_turn(judge, hand)


def _was_cut_in_last_turn(judge: Judge, hand: Hand) -> bool:
    """Whether a deploy has come since the turn began, or every seat has had to enter again."""
    state, since = judge.state, hand.turn_not_before
    seats = [it for it in state.clients.values() if it.role is Role.PLAYER]
    # A seat that is entering now has not been counted yet.
    again = [it for it in seats if it.entries + (it.prompt_since is None) > 1 and it.lost_at >= since]
    all_cut = 0 < len(seats) == len(again)
    return all_cut or state.disturbances.server_down or state.disturbances.server_returned_at > since


def _judge_seq(judge: Judge, client: Client, seq: int) -> None:
    """`seq` lives in the server's memory, so only a restart makes it fall, and that ends every connection."""
    disturbances = judge.state.disturbances
    deployed = disturbances.server_down or disturbances.deploys != client.deploys_seen
    # A view may be read long after it was sent, so it shows no later deploy than its connection has seen.
    # Only a fall that those do not explain is put down to a later one.
    unexplained = seq < client.seq and client.deploys_at_connect <= client.deploys_seen
    client.deploys_seen = disturbances.deploys_over if unexplained else client.deploys_at_connect
    if deployed and seq < client.seq:
        judge.grant(DEPLOY)
    elif client.seq >= 0 and not deployed:
        judge.ran(SERVER_STAYS_UP)
        if seq < client.seq and client.position is not None:
            problem = f"seq fell from {client.seq} to {seq} on one unbroken connection"
            judge.report(Violation(VIEW_ORDER, problem, connection=client.number))
        elif seq < client.seq:
            problem = f"seq fell from {client.seq} to {seq}: the server restarted outside a planned deploy"
            judge.report(Violation(SERVER_STAYS_UP, problem, connection=client.number))


def _judge_rise(judge: Judge, hand: Hand | None, client: Client, position: Position, seq: int) -> None:
    """`seq` rises by one with each move and deal. A fall, and a missing view, have checks of their own."""
    assert client.position is not None
    number, moves = client.position
    due = client.seq + (position != client.position)
    follows = position in (client.position, (number, moves + 1)) or (
        position == (number + 1, 0) and client.view.over
    )
    if hand is not None and follows and client.seq <= seq != due:
        problem = f"seq went from {client.seq} at {_words(client.position)} to {seq} at {_words(position)}"
        judge.report_once(hand, Violation(VIEW_ORDER, problem, due, seq, client.number, *position))


def _is_in_order(
    judge: Judge, hand: Hand | None, client: Client, position: Position, has_events: bool
) -> bool:
    last, checked = client.position, judge.checked
    checked[VIEW_ORDER] += 1
    if last is None:
        if hand is not None and hand.placed:
            checked[ACTION_KEPT] += 1
        if position < client.floor:
            _take_step_back(judge, hand, client, position)
        return True
    if position < last:
        problem = f"one connection was shown {_words(last)}, and then {_words(position)}"
        judge.report(Violation(VIEW_ORDER, problem, last, position, client.number, *last))
        return False
    if last[0] == 0 < position[0]:
        problem = f"a connection was sent the first view of hand {position[0]} before the Room of its deal"
        judge.report(Violation(VIEW_ORDER, problem, connection=client.number, hand=position[0]))
        return True
    checked[VIEW_DELIVERY] += 1
    if position[0] == last[0]:
        # Only the view that repeats a move, in answer to an Enter, comes without events.
        follows = position[1] - last[1] <= has_events
    else:
        follows = position == (last[0] + 1, 0) and client.view.over
    if not follows:
        problem = f"one unbroken connection went from {_words(last)} to {_words(position)}"
        problem += "" if has_events else ", with no events"
        judge.report(Violation(VIEW_DELIVERY, problem, last, position, client.number, *position))
    return True


def _take_step_back(judge: Judge, hand: Hand | None, client: Client, position: Position) -> None:
    """A fresh connection shows the server's own state, so the hand is judged from there on."""
    state, reached = judge.state, client.floor
    furthest = state.hands.get(reached[0])
    acknowledged = (reached[0], max(furthest.placed)) if furthest and furthest.placed else (0, 0)
    check, problem = (
        VIEW_ORDER,
        f"the table had reached {_words(reached)}, and then showed {_words(position)}",
    )
    if position < acknowledged:
        check, problem = ACTION_KEPT, f"an acknowledged action is gone: {problem}"
    judge.report(Violation(check, problem, reached, position, client.number, *reached))
    for other in state.clients.values():
        other.floor = min(other.floor, position)
    if furthest is not None and furthest is not hand:
        furthest.disrupted = True
    if hand is not None and not hand.audited:
        moves = position[1]
        hand.moves, hand.view = moves, judge.push.view
        hand.placed = {place: move for place, move in hand.placed.items() if place <= moves}
        hand.seen_places = {place for place in hand.seen_places if place <= moves}
        judge.followers[hand.number] = judge.game.follow(hand.options, None)


@on(HandEnded)
def _judge_last_views(judge: Judge, it: HandEnded) -> None:
    """The room's `between` comes after the last views, so whoever has heard it must have had theirs."""
    for client in judge.state.clients.values() if judge.setup.live_checks else ():
        in_this_hand = client.position is not None and client.position[0] == it.hand
        if client.role is Role.PLAYER and in_this_hand and not client.view.over:
            problem = f"hand {it.hand} ended, and a connected seat was never sent its last view"
            judge.report(Violation(VIEW_DELIVERY, problem, connection=client.number, hand=it.hand))
            client.position = None


def _words(position: Position) -> str:
    return f"hand {position[0]} move {position[1]}"
