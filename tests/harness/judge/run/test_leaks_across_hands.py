import math
import random
import zlib

import pytest

from botclients.tienlen import legal_plays
from botclients.tienlen.cards import RANKS, name
from harness.formats.deals import Stage
from harness.judge.run import judge, leaks
from tests.support.deals import MOVES, JudgedRun, showing
from tests.support.vectors import GAME


def text(card):
    return RANKS[card // 4] + "SCDH"[card % 4]


def of_next(choose):
    return lambda view, hands, seed: choose(hands[(view.seat + 1) % view.seats] or [0], seed)


def any_card(encode):
    return of_next(lambda cards, seed: encode(random.Random(seed).choice(cards)))


def of_seed(encode):
    return lambda view, hands, seed: encode(seed)


# Each is caught within so many hands at the deal, and if it is sent only during play.
LEAKS = {
    "a card": (any_card(int), 50, 150),
    "a card with an offset": (any_card(lambda card: card + 100), 50, 150),
    "a card's name": (any_card(name), 50, 150),
    "a card in letters": (any_card(text), 50, 150),
    "a card's bit": (any_card(lambda card: 1 << card), 50, 150),
    "a card's digits": (any_card(lambda card: f"req-{card:02}"), 50, 150),
    "a card in a code of the server's own": (
        any_card(lambda card: f"{zlib.crc32(bytes([card])):x}"),
        150,
        250,
    ),
    "a rank": (any_card(lambda card: RANKS[card // 4]), 200, 300),
    "the lowest card": (of_next(lambda cards, _: cards[0]), 50, 100),
    "the highest rank": (of_next(lambda cards, _: cards[-1] // 4), 50, 150),
    "the ranks of a hand": (of_next(lambda cards, _: " ".join(RANKS[it // 4] for it in cards)), 100, 200),
    "the number of 2s": (of_next(lambda cards, _: sum(it >= 48 for it in cards)), 50, 150),
    "whether there is a 2": (of_next(lambda cards, _: cards[-1] >= 48), 150, 300),
    "the sum of a hand": (of_next(lambda cards, _: sum(cards)), 30, 100),
    "the seed with an offset": (of_seed(lambda seed: seed + 1000), 10, 10),
    "the seed with bits flipped": (of_seed(lambda seed: f"{seed ^ 0x5F3759DF:08x}"), 20, 20),
    "the seed's last digits": (of_seed(lambda seed: seed % 1000), 10, 10),
    "the seed's high bits": (of_seed(lambda seed: seed >> 16), 20, 20),
    "the seed backwards": (of_seed(lambda seed: str(seed)[::-1]), 10, 10),
}


def unseen(view):
    return [card for card in range(52) if card not in view.hand and card not in view.played]


def from_view(work_out):
    return lambda view, hands, seed: work_out(view)


def lowest_play(view):
    return min((cards[0] for cards in legal_plays(view)), default=None)


def lowest_that_beats(view):
    return view.table and min((card for card in unseen(view) if card > view.table.top), default=None)


# The later ones are as good guesses at hidden cards as a view allows.
HINTS = {
    "a constant": from_view(lambda view: "eu-1"),
    "noise": lambda view, hands, seed: random.Random(f"{seed} {view.seat}").randrange(52),
    "an id": lambda view, hands, seed: f"{random.Random(seed).getrandbits(64):x}",
    "the lowest card to play": from_view(lowest_play),
    "the seat's own 2s": from_view(lambda view: sum(card >= 48 for card in view.hand)),
    "the card that must be played": from_view(lambda view: view.must_include),
    "the last card played": from_view(lambda view: view.played[-1] if view.played else None),
    "the highest unseen card": from_view(lambda view: text(unseen(view)[-1])),
    "the lowest unseen card": from_view(lambda view: unseen(view)[0]),
    "the lowest unseen card that beats the table": from_view(lowest_that_beats),
    "the unseen 2s": from_view(lambda view: sum(card >= 48 for card in unseen(view))),
    "the sum of the unseen cards": from_view(lambda view: sum(unseen(view))),
}
slow = pytest.mark.slow


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize("stage", [pytest.param(it, marks=() if it is Stage.DEAL else slow) for it in MOVES])
def test_a_leak_is_found_soon(leak, stage):
    value_of, at_the_deal, in_play = LEAKS[leak]
    run = JudgedRun(showing(value_of, stage, hands=at_the_deal if stage is Stage.DEAL else in_play))
    assert run.broken == ["hidden-cards"]


def test_a_card_that_only_one_seat_is_sent_during_play_is_found_and_named():
    run = JudgedRun(showing(any_card(text), Stage.EARLY, to=[0], hands=150))
    (violation,) = run.violations
    assert violation.message.startswith(
        "'View.extra', sent to seat 0 early in the hand, gives away the cards of"
    )
    assert "read as a card's name" in violation.message


def passes_at_a_raised_rate(deals, rate=0.01):
    """The limit is lowered until the tests that were really made would together have this rate."""
    tests, highest = leaks.LeakTests(GAME.hidden), 0.0
    for deal in deals:
        assert tests.take(deal, GAME.hidden.dealt(deal.seats, deal.seed)) is None
        highest = max([highest, *(test.log_odds for test in tests._tests.values())])
    return highest < math.log(max(len(tests._tests), 1) / rate)


@pytest.mark.parametrize("hint", HINTS)
def test_a_hint_from_the_seats_own_view_passes(hint):
    assert passes_at_a_raised_rate(showing(HINTS[hint], hands=60))


@slow
@pytest.mark.parametrize("hint", HINTS)
@pytest.mark.parametrize("moves", [0, 1, 4, 12, 30, 40])
def test_a_hint_passes_in_a_long_run_at_any_move(hint, moves):
    assert passes_at_a_raised_rate(showing(HINTS[hint], Stage.LATE, moves=moves, hands=1500))


def test_the_master_leaves_hands_out_once_the_test_has_had_its_time(monkeypatch):
    monkeypatch.setattr(judge, "GLIMPSES_AT_FIRST", 10)
    monkeypatch.setattr(judge, "GLIMPSES_A_SECOND", 0)
    assert JudgedRun(showing(any_card(int), hands=50)).broken == []


def test_a_burst_of_hands_is_judged_a_part_at_a_time_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(judge, "GLIMPSES_A_CALL", 8)
    run = JudgedRun([])
    run.judge.take(showing(of_seed(lambda seed: seed + 1), hands=10), 0)
    assert list(run.judge.judge(run.counts.meter, everything=False)) == []
    assert len(list(run.judge.judge(run.counts.meter))) == 1
