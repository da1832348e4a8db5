"""Fetches what the server stored about a finished hand, for the audit."""

import math

from botclients.rooms import Refused
from harness.base.meter import Family
from harness.checks.actions import judge_unplayed
from harness.checks.audit import (
    Outcome,
    add_hand,
    judge_history,
    judge_replay,
    judge_scores,
    judge_statistics,
    outcome_seen,
)
from harness.checks.catalog import Check
from harness.checks.record import Breach, HandRecord
from harness.checks.views import judge_last_views
from harness.engine.caller import NOT_FOUND
from harness.engine.player import Player
from harness.engine.table import Table


async def close_hand(table: Table, hand: HandRecord) -> None:
    shared, record = table.shared, table.record
    shared.meter.count(Family.HANDS, "finished")
    table.fanouts.clear()
    if record.live_checks:
        judge_unplayed(record, hand, math.inf)
        judge_last_views(record, hand)
    if hand.number != table.last_closed + 1:  # hands passed while every seat was away
        record.scores = None
        for player in table.players:
            player.stats = None
    holders = [player for player in table.players if _held_a_seat(player, hand)]
    reader = holders[hand.number % len(holders)] if holders else None
    sampled = table.rng.random() < shared.plan.scenario.audit
    outcome = outcome_seen(hand)
    if reader is not None and (sampled or table.findings.awaiting_replay):
        outcome = await _audit_replay(table, hand, reader)
    judge_scores(record, hand, outcome)
    for player in holders:
        seat = hand.profiles.index(player.who.profile_id)
        player.stats = add_hand(player.stats, outcome, seat) if player.stats and outcome else None
    if reader is not None and sampled and outcome is not None:
        await _audit_player(table, hand, reader, outcome)
    record.hands.pop(hand.number, None)
    hand.follower = None
    hand.placed.clear()
    table.last_closed = hand.number
    table.hands_closed += 1


def _held_a_seat(player: Player, hand: HandRecord) -> bool:
    return player.who.profile_id in hand.profiles and player.since_hand <= hand.number


async def _audit_replay(table: Table, hand: HandRecord, reader: Player) -> Outcome | None:
    shared = table.shared
    try:
        replay = await table.caller.ask(
            lambda: shared.api.replay(reader.who, table.room_id, hand.number), {NOT_FOUND}
        )
    except Refused as refusal:
        problem = f"hand {hand.number} is over, and a player who finished it gets no replay"
        table.findings.ran(Check.REPLAY)
        table.findings.broke(Breach(Check.REPLAY, problem, hand=hand.number, trace_id=refusal.trace_id))
        return None
    outcome = None
    if not hand.spoiled:
        shared.meter.count(Family.HANDS, "audited")
        outcome = judge_replay(table.record, hand, replay, reader.who.profile_id)
        table.findings.ran(Check.HAND_CLOSES)
        table.findings.ran(Check.SERIES_KEPT)
    table.findings.attach_replay(hand.number, replay)
    return outcome


async def _audit_player(table: Table, hand: HandRecord, reader: Player, outcome: Outcome) -> None:
    api, game_id = table.shared.api, table.shared.game.id
    # In this order: history then tells whether the statistics already held a later hand.
    stats = await table.caller.ask(lambda: api.stats(reader.who, game_id))
    history = await table.caller.ask(lambda: api.history(reader.who, game_id))
    if judge_history(table.record, hand, outcome, hand.profiles.index(reader.who.profile_id), history):
        if reader.stats is not None:
            judge_statistics(table.record, hand, reader.stats, stats)
        reader.stats = stats
