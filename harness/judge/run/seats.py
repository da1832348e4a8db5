"""Tests of whether some seat is dealt better or worse cards.

In a fair deal the hands could have gone to the seats in any order. So each ratio holds the weight of a seat's
hand against the mean weight of that deal's hands, and needs no model of what a hand is usually worth.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from harness.formats.deals import Deal
from harness.judge.run.odds import Alarm, Odds

MOST_TESTS = 24  # four game seats, the host, the server's bots, the last winner and loser, by three measures
FALSE_ALARMS = 2e-5
ADVANTAGES = (1.2, 0.5, 0.15, -0.15, -0.5, -1.2)  # in standard deviations


class SeatTests:
    def __init__(self) -> None:
        self._odds: defaultdict[tuple[str, str], Odds] = defaultdict(lambda: Odds(FALSE_ALARMS / MOST_TESTS))
        self._leads: defaultdict[tuple[str, str], float] = defaultdict(float)

    def take(self, deal: Deal, strengths: Mapping[str, Sequence[float]]) -> Alarm | None:
        alarms = []
        for measure, scores in strengths.items():
            weights = [[math.exp(advantage * score) for score in scores] for advantage in ADVANTAGES]
            shares = [(row, len(row) / sum(row)) for row in weights]
            for who, seats in _groups(deal):
                key, others = (who, measure), [it for seat, it in enumerate(scores) if seat not in seats]
                self._leads[key] += fmean([scores[seat] for seat in seats]) - fmean(others)
                ratios = [scale * sum([row[seat] for seat in seats]) / len(seats) for row, scale in shares]
                if self._odds[key].add(ratios):
                    alarms.append(key)
        assert len(self._odds) <= MOST_TESTS
        if not alarms:
            return None
        who, measure = key = max(alarms, key=lambda it: self._leads[it])
        hands = self._odds[key].hands
        lead = self._leads[key] / hands
        how = f"{'more' if lead > 0 else 'fewer'} {measure} than the others"
        return Alarm(f"{who} is dealt {how}, by {abs(lead):.2f} standard deviations over {hands} hands")


def _groups(deal: Deal) -> Iterator[tuple[str, Sequence[int]]]:
    for who, seat in (
        ("the host", deal.host),
        ("the last winner", deal.winner),
        ("the last loser", deal.loser),
    ):
        if seat is not None:
            yield who, [seat]
    if 0 < len(deal.bots) < deal.seats:
        yield "a server bot", deal.bots
    for seat in range(deal.seats):
        yield f"game seat {seat}", [seat]
