"""Simulated runs for the checks that span many hands: only the deals and glimpses, with no table's judge."""

import random
import uuid
from dataclasses import dataclass
from functools import cache

from botclients.game import decide
from harness.formats.deals import Deal, Glimpse, Stage
from harness.judge.checks.secrecy import FIRST_LATE_MOVE
from harness.judge.run import RunJudge
from tests.support.histories import Findings
from tests.support.vectors import GAME

MOVES = {Stage.DEAL: 0, Stage.EARLY: 1, Stage.LATE: FIRST_LATE_MOVE}
OPTIONS = GAME.options({})


def uniform(deal, rng):
    return rng.getrandbits(31)


def deals(seed_of=uniform, hands=300, run=0, tables=30, engines=2):
    """`seed_of(deal, rng)` is the server's choice of a seed. Any table may deal next, 5 hands a second."""
    rng, now = random.Random(f"deals {run}"), 1000.0
    rooms = [(str(uuid.UUID(int=rng.getrandbits(128))), f"{rng.randrange(10**6):06}") for _ in range(tables)]
    played = [0] * tables
    for _ in range(hands):
        table, now = rng.randrange(tables), now + rng.expovariate(5)
        played[table] += 1
        (room, code), seats = rooms[table], (4, 4, 4, 4, 3, 2)[table % 6]
        deal = Deal(room=room, code=code, hand=played[table], dealt_at=now, seed=0, seats=seats)
        deal.host, deal.bots, deal.engine = table % seats, [(table + 1) % seats], table % engines
        deal.winner, deal.loser = played[table] % seats, (played[table] + 1) % seats
        deal.seed = seed_of(deal, rng)
        deal.dealt_at += rng.expovariate(500)  # the news of a deal takes a moment to reach us
        yield deal


@dataclass
class Position:
    views: list  # by seat
    events: list


@cache
def _position(seats, seed, moves):
    """None if the hand is over by then."""
    hand, rng, events = GAME.deal(seats, seed, OPTIONS, None), random.Random(seed), []
    while hand.moves < moves and not hand.over:
        events = hand.apply(hand.turn, decide(GAME.strategy("normal"), hand.view(hand.turn), rng))
    return None if hand.over else Position([hand.view(seat) for seat in range(seats)], events)


def showing(value_of, stage=Stage.DEAL, to=None, moves=None, **run):
    """Fair deals, in which each seat of `to` is sent `value_of(view, every seat's cards, seed)`."""
    for deal in deals(**run):
        position = _position(deal.seats, deal.seed, MOVES[stage] if moves is None else moves)
        for view in position.views if position else ():
            value = value_of(view, [it.hand for it in position.views], deal.seed)
            if value is not None and (to is None or view.seat in to):
                moment = GAME.hidden.moment(view, position.events)
                deal.glimpses = [*deal.glimpses, Glimpse("View.extra", stage, view.seat, value, None, moment)]
        yield deal


class JudgedRun(Findings):
    """`hands` is how many deals it took to break a check, or None."""

    def __init__(self, deals):
        super().__init__()
        self.judge, self.hands = RunJudge(GAME.id), None
        for number, deal in enumerate(deals, start=1):
            self.judge.take([deal], elapsed_s=number)
            self.violations += [it for _, it in self.judge.judge(self.counts.meter)]
            if self.violations:
                self.hands = number
                break
