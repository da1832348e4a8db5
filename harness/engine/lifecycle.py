"""The life of a table: open a room, play hand after hand, leave."""

import asyncio
from contextlib import suppress

from botclients.rooms import Refused, RoomsApi, RoomsHub
from harness.base.meter import Family
from harness.behaviours.context import Hand, Unanswered
from harness.engine.caller import RETRY_S
from harness.engine.leaving import leave_room
from harness.engine.player import Player
from harness.engine.resting import rest_before_first_deal, rest_between_hands
from harness.engine.seating import Seating
from harness.engine.services import TableLost
from harness.engine.table import Table
from harness.judge.findings import GiveUp
from harness.judge.observations import HandAudited, HandEnded, Phase


async def play(table: Table, seating: Seating, most_hands: int | None = None) -> GiveUp | None:
    """The caller has taken the first hand from the budget. Returns why the table was lost, if it was."""
    budget, holds_a_hand = table.services.budget, True
    try:
        if await seating.open_room(table):
            table.services.meter.count(Family.TABLES, "opened")
            hands_played, most_hands = 0, most_hands or table.kind.hands_per_room
            if table.kind.rests == "waiting":
                most_hands = 1
                await rest_before_first_deal(table)
            while hand := await _play_hand(table):
                holds_a_hand, hands_played = False, hands_played + 1
                await table.services.deploys.aiming.wait_until_sent()
                await _audit(table, hand)
                if table.retiring or hands_played == most_hands or not await budget.take():
                    break
                holds_a_hand = True
                await table.behaviours.between_hands()
                if table.kind.rests:
                    await rest_between_hands(table)
                if table.hosted_by_stranger:
                    break  # Such a host could remove our bots, so they move to a new room.
                await seating.fill_empty_seats(table)
    except (TableLost, Refused) as error:
        table.give_up(str(error))
    finally:
        lost = table.lost
        table.first_card.never_came(lost is not None)
        if holds_a_hand:
            budget.give_back()
        if lost is not None:
            table.services.meter.count(Family.TABLES, "lost")
            if lost.check is not None:
                table.services.meter.count(Family.LOST_TO, lost.check.name)
        table.enter_phase(Phase.LEAVING)
        await leave_room(table)
    return lost


async def _play_hand(table: Table) -> Hand | None:
    """Returns None if the table is to leave before the end of the hand."""
    table.enter_phase(Phase.DEALING)
    hand = await _deal(table)
    table.enter_phase(Phase.PLAYING)
    await table.until(lambda: hand.closed or table.retiring)
    if not hand.closed:
        # Only a table that still moves may leave, or one that is stuck would never be reported.
        moves = hand.moves
        await table.until(lambda: hand.closed or (hand.moves > moves and not hand.over))
    if not hand.closed:
        return None
    await table.behaviours.wait_until_done()
    await table.until(lambda: all(_has_caught_up(player, hand) for player in table.players))
    table.enter_phase(Phase.BETWEEN)
    return hand


async def _deal(table: Table) -> Hand:
    def entries() -> int:
        return sum(player.entries for player in table.players)

    while not table.hands:
        await table.until(lambda: table.hands or all(player.seated for player in table.players))
        if table.hands:
            break
        if table.hand is None:
            # Once a start is answered the deal is stored, and its push or a seat's return will show it.
            with suppress(Refused):
                await table.rest.ask(RoomsApi.start, table.host.who, table.room_id)
            await table.until(lambda: table.hands)
        else:
            # A restart forgets who was ready, so whenever someone has entered again, everyone says it again.
            before = entries()
            answered = await asyncio.gather(*(_say_ready(player) for player in table.players))
            # An outage behind the API fails the call and ends no connection, so a player would tap again.
            again = not all(answered) and table.services.deploys.under_way
            await table.until(lambda: table.hands or entries() != before, RETRY_S if again else None)  # noqa: B023
    return table.hands[min(table.hands)]


async def _say_ready(player: Player) -> bool:
    """Returns whether the call was answered."""
    try:
        await player.call(RoomsHub.next, player.table.room_id)
    except Unanswered:
        return False
    return True


def _has_caught_up(player: Player, hand: Hand) -> bool:
    room, sent = player.seat.room, player.seat.sent
    if not player.seated or room is None or (sent is not None and sent.hand == hand.number):
        return False
    return room.hand > hand.number or (room.hand == hand.number and room.status != "playing")


async def _audit(table: Table, hand: Hand) -> None:
    """Fetches what the server stored about a finished hand."""
    observer, rest, game_id = table.observer, table.rest, table.game.id
    table.services.meter.count(Family.HANDS, "finished")
    table.fanouts.clear()
    observer.observe(HandEnded(table.now(), hand.number))
    readers = table.replay_readers(hand)
    reader = readers[hand.number % len(readers)] if readers else None
    share = table.services.plan.scenario.audit
    sampled = share >= 1 or (
        share > 0 and table.services.rng("audit", table.name, hand.number).random() < share
    )
    if reader is not None and (sampled or observer.awaiting_replay):
        with suppress(Refused):
            observer.attach_replay(
                hand.number, await rest.ask(RoomsApi.replay, reader, table.room_id, hand.number)
            )
    observer.observe(HandAudited(table.now(), hand.number))
    if reader is not None and sampled:
        await rest.ask(RoomsApi.stats, reader, game_id)
        await rest.ask(RoomsApi.history, reader, game_id)
    table.hands.pop(hand.number, None)
    table.last_audited = hand.number
    observer.recorder.end_segment_if_at_rest()
