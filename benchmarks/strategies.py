"""Plays one strategy against three of another, and reports how often it comes first.

Each deal is played four times, with the challenger in each seat, so the luck of the cards cancels out.
"""

import argparse
import math
import random
import statistics
import time

from botclients.game import decide
from botclients.games import DEFAULT_GAME, game_named

GAME = game_named(DEFAULT_GAME)
SEATS = 4
RULES = GAME.options({"endAtFirstOut": True})  # the rest of a hand cannot change who came first
MATCHES = (("normal", "easy", 0.75), ("hard", "normal", 0.35))


def winner(levels: list[str], deal: int, rng: random.Random) -> int:
    hand = GAME.deal(SEATS, deal, RULES, None)
    strategies = [GAME.strategy(level) for level in levels]
    while hand.result is None:
        # Seats that could chop out of turn are asked first.
        for step in range(1, SEATS + 1):
            seat = (hand.turn + step) % SEATS
            view = hand.view(seat)
            if GAME.may_act(view) and (action := decide(strategies[seat], view, rng)):
                hand.apply(seat, action)
                break
    return hand.result.ranking[0]


def first_places(challenger: str, field: str, deals: int, rng: random.Random) -> list[float]:
    """For each deal, the share of its four hands that the challenger won."""
    shares = []
    for _ in range(deals):
        deal = rng.getrandbits(31)
        tables = [[challenger if seat == own else field for seat in range(SEATS)] for own in range(SEATS)]
        shares.append(sum(winner(levels, deal, rng) == own for own, levels in enumerate(tables)) / SEATS)
    return shares


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--normal-hands", type=int, default=4000, help="against easy; 0 skips the match")
    parser.add_argument("--hard-hands", type=int, default=1000, help="against normal; 0 skips the match")
    parser.add_argument("--seed", type=int, default=1)
    flags = parser.parse_args()
    missed = False
    for (challenger, field, goal), hands in zip(MATCHES, (flags.normal_hands, flags.hard_hands), strict=True):
        if hands <= 0:
            continue
        started = time.process_time()
        shares = first_places(challenger, field, max(2, hands // SEATS), random.Random(flags.seed))
        # The four hands of a deal are not independent, so the interval is over deals.
        mean, margin = statistics.fmean(shares), 1.96 * statistics.stdev(shares) / math.sqrt(len(shares))
        missed |= mean < goal
        print(
            f"{challenger} against three {field}: first in {mean:.1%} of {len(shares) * SEATS} hands "
            f"(95% interval {mean - margin:.1%} to {mean + margin:.1%}; goal {goal:.0%}; "
            f"{time.process_time() - started:.0f} s of CPU)"
        )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
