"""The test for leaks across hands, in a game whose cards and decoys are written down."""

import math
import pickle
import random
from dataclasses import dataclass
from fractions import Fraction
from itertools import count

import pytest

from botclients.hidden import Moment, Trial
from harness.formats.deals import Deal, Glimpse, Stage
from harness.judge.run import leaks

ANY_CARD = range(-(10**4), 10**4)
LIMIT = 10**10  # each test has a documented rate of one over this
LEARNING = 2  # one hand shows a pattern, and a second confirms it


@dataclass
class Held:
    """Of its 15 decoys, `fitting` fit any guess and the rest fit none."""

    card: int
    fitting: int = 0

    @property
    def facts(self):
        return {"card": 1 << self.card}

    def trial(self, kind):
        return Trial([self.card], [ANY_CARD] * self.fitting + [()] * (15 - self.fitting))


class Game:
    """What is dealt is the holders themselves, and only an integer is a number."""

    def numbers(self, value):
        return {"a number": value} if type(value) is int else {}

    def holders(self, dealt, seat, moment):
        return {name: holder for name, holder in dealt.items() if name != seat}


def glimpse(value, seat=None, place="hint", stage=Stage.DEAL, about=None, moves=0, turn=0, mover=None):
    return Glimpse(place, stage, seat, value, about, Moment(moves, (), (), turn, mover))


def hand(holders, *glimpses, seed=0):
    return Deal(room="r", code="1", hand=1, dealt_at=0, seed=seed, seats=4, glimpses=list(glimpses)), holders


def first_alarm(hands):
    tests = leaks.LeakTests(Game())
    return next(((n, alarm) for n, it in enumerate(hands, start=1) if (alarm := tests.take(*it))), None)


def cards(hands):
    return random.Random(1).sample(range(1000), hands)


def leaking(numbers, encode=int, fitting=0, **how):
    return [
        hand({"the stock": Held(it, fitting)}, glimpse(encode(it), **how), seed=7**n % 2**31)
        for n, it in enumerate(numbers)
    ]


def guesses_needed(chance, wrong=0):
    """The other theory is a leak that is right in nine hands of ten, and by chance in the tenth."""
    odds = (Fraction(9, 10) + Fraction(chance) / 10) / Fraction(chance)
    return next(right for right in count() if odds**right / 10**wrong >= LIMIT)


QUICKEST = guesses_needed(1.1 / 16)


@pytest.mark.parametrize(
    ("fitting", "moves", "chance"),
    [(0, 0, 1.1 / 16), (3, 0, 1.1 / 4), (11, 0, 1.1 * 3 / 4), (0, 1, 17 / 32), (7, 12, 3 / 4)],
)
def test_a_leak_is_reported_in_the_hand_in_which_its_odds_reach_the_stated_rate(fitting, moves, chance):
    hands, right = leaking(cards(200), lambda card: card + 100, fitting, moves=moves), guesses_needed(chance)
    number, alarm = first_alarm(hands)
    assert number == LEARNING + right
    assert alarm.words == (
        "'hint', sent to someone with no seat at the deal, gives away the card of the stock: "
        f"read as a number, it was right in {right} of {right} hands"
    )
    assert alarm.seen == hands[number - 1][0].glimpses[0].value


@pytest.mark.parametrize(("fitting", "counted"), [(15, 0), (14, 98)])
def test_a_guess_that_fits_nearly_every_decoy_is_no_evidence_either_way(fitting, counted):
    numbers = cards(130)
    number, alarm = first_alarm(leaking(numbers[:100], fitting=fitting) + leaking(numbers[100:]))
    assert number == 100 + QUICKEST
    assert alarm.words.endswith(f"right in {counted + QUICKEST} of {counted + QUICKEST} hands")


def wrong_at_first(times, fitting):
    """The offset changes after every second hand, so that each pattern is confirmed and then fails."""
    hands = []
    for number, card in enumerate(cards(70)):
        offset = min(number // LEARNING, times)
        hands += leaking([card], offset.__add__, fitting if number <= LEARNING * times else 0)
    return hands


@pytest.mark.parametrize(("times", "fitting", "wrong"), [(3, 1, 3), (9, 1, 9), (12, 0, 0)])
def test_a_wrong_guess_costs_a_factor_of_ten_unless_it_fitted_no_decoy_either(times, fitting, wrong):
    right = guesses_needed(1.1 / 16, wrong)
    number, alarm = first_alarm(wrong_at_first(times, fitting))
    assert number == LEARNING * (times + 1) + right
    assert alarm.words.endswith(f"right in {right} of {right + wrong} hands")


def test_a_guess_that_is_wrong_the_first_eleven_times_is_not_made_again():
    assert first_alarm(wrong_at_first(11, fitting=1)) is None


class HeldWithTheNext(Held):
    @property
    def facts(self):
        return {"pair": 0b11 << self.card} | super().facts

    def trial(self, kind):
        return Trial([self.card, self.card + 1], super().trial(kind).decoys)


def test_nothing_is_guessed_from_a_pattern_that_still_fits_two_facts():
    _, alarm = first_alarm(hand({"the stock": HeldWithTheNext(it)}, glimpse(it)) for it in cards(20))
    assert "gives away the card of" in alarm.words


def test_a_pattern_is_narrowed_to_the_facts_that_held_every_time():
    class HeldWithAnother(Held):
        @property
        def facts(self):
            return {"card": 1 << self.card | 1 << 2 * self.card + 1}

    hands = [hand({"the stock": HeldWithAnother(it)}, glimpse(it)) for it in cards(20)]
    assert first_alarm(hands)[0] == LEARNING + QUICKEST


@pytest.mark.parametrize(
    ("values", "reading"),
    [
        ((0, 2048), "a number"),
        ((0, 2049), "a code"),
        (("x", "y"), "a code"),
        ((True, 1.0), "a code"),
        (("1", 1.0), "a code"),
    ],
)
def test_a_value_that_is_no_plain_number_for_a_card_is_learnt_as_a_code(values, reading):
    numbers = values if type(values[0]) is int else (3, 8)
    _, alarm = first_alarm(leaking(numbers * 10, dict(zip(numbers, values, strict=True)).get))
    assert f"the card of the stock: read as {reading}," in alarm.words


@pytest.mark.parametrize(("length", "found"), [(3, False), (4, True)])
def test_the_first_character_of_a_longer_text_is_a_code_of_its_own(length, found):
    hands = [leaking([n % 2], lambda card, n=n: f"{'xy'[card]}{n:0{length - 1}}")[0] for n in range(20)]
    alarm = first_alarm(hands)
    assert (alarm is not None and "read as a code in its first character," in alarm[1].words) is found


def four_hands(rng):
    return dict(enumerate(map(Held, rng.sample(range(1000), 4))))


@pytest.mark.parametrize(
    ("whose", "seat_of"),
    [
        ("seat 2", lambda it: 2),
        ("the seat on turn", lambda it: it["turn"]),
        ("the seat after the one on turn", lambda it: (1, 2, 3, 0)[it["turn"]]),
        ("the seat that moved", lambda it: it["mover"]),
        ("the seat that it names", lambda it: it["about"]),
    ],
)
def test_a_leak_may_follow_a_seats_part_in_the_play(whose, seat_of):
    rng, hands = random.Random(1), []
    for _ in range(20):
        holders, parts = four_hands(rng), {it: rng.randrange(4) for it in ("turn", "mover", "about")}
        hands.append(hand(holders, glimpse(holders[seat_of(parts)].card, **parts)))
    number, alarm = first_alarm(hands)
    assert (number, f"the card of {whose}:" in alarm.words) == (LEARNING + QUICKEST, True)


@pytest.mark.parametrize(
    ("whose", "shown"),
    [
        ("the next seat", (1, 2, 3, 0)),
        ("the seat before", (3, 0, 1, 2)),
        ("the seat after next", (2, 3, 0, 1)),
        ("the first other seat", (1, 0, 0, 0)),
    ],
)
def test_a_leak_may_follow_the_receivers_place_and_four_receivers_in_one_hand_confirm_nothing(whose, shown):
    rng, hands = random.Random(1), []
    for _ in range(20):
        holders = four_hands(rng)
        hands.append(hand(holders, *(glimpse(holders[shown[seat]].card, seat) for seat in (3, 2, 1, 0))))
    number, alarm = first_alarm(hands)
    assert number == LEARNING + QUICKEST
    assert f"sent to seat 0 at the deal, gives away the card of {whose}:" in alarm.words


def test_a_seat_may_be_sent_its_own_card():
    assert first_alarm(hand({0: Held(it)}, glimpse(it, seat=0, about=0)) for it in cards(30)) is None


def test_a_harmless_value_later_in_the_hand_does_not_hide_a_leak():
    hands = [hand({"the stock": Held(it)}, glimpse(it), glimpse("eu", place="region")) for it in cards(20)]
    assert first_alarm(hands)[0] == LEARNING + QUICKEST


@pytest.mark.parametrize(("most", "found"), [(1, False), (2, True)])
def test_each_stage_of_a_place_counts_towards_the_bound_on_places(monkeypatch, most, found):
    monkeypatch.setattr(leaks, "MOST_PLACES", most)
    hands = [
        hand({"the stock": Held(it)}, glimpse("eu", stage=Stage.BEFORE), glimpse(it)) for it in cards(20)
    ]
    assert bool(first_alarm(hands)) is found


def test_a_known_place_is_still_watched_after_one_that_is_past_the_bound(monkeypatch):
    monkeypatch.setattr(leaks, "MOST_PLACES", 1)
    later = [hand({"the stock": Held(it)}, glimpse("eu", place="region"), glimpse(it)) for it in cards(20)]
    assert first_alarm(leaking([5]) + later)[0] == LEARNING + QUICKEST


@pytest.mark.parametrize(("most", "place"), [(1, "'first'"), (2, "'second'")])
def test_no_test_is_begun_past_the_bound_and_those_begun_go_on(monkeypatch, most, place):
    monkeypatch.setattr(leaks, "MOST_TESTS", most)
    both = glimpse("x", place="first"), glimpse("x", place="second")
    _, alarm = first_alarm([hand({"the stock": Held(7)}, *both)] * 20)
    assert alarm.words.startswith(place)


@pytest.mark.parametrize(("codes", "found"), [(128, True), (129, False)])
def test_a_place_that_has_had_too_many_values_is_never_again_read_as_a_code(codes, found):
    assert bool(first_alarm(leaking([*range(codes), *[0] * 20], str))) is found


def test_what_was_learnt_from_a_place_of_ids_is_let_go():
    tests, sizes = leaks.LeakTests(Game()), []
    for it in leaking(range(200), str):
        tests.take(*it)
        sizes.append(len(pickle.dumps(tests)) if len(sizes) in (0, 99, 199) else None)
    assert sizes[199] <= sizes[0] < sizes[99]


def showing_seeds(encode, *more):
    seeds = random.Random(2).sample(range(2**31), 30)
    return [hand({}, glimpse(encode(it)), *more, seed=it) for it in seeds]


@pytest.mark.parametrize(
    ("encode", "relation", "chance"),
    [
        (lambda seed: (seed + 9) % 64, "its low bits, less a constant", 1 / 64),
        (lambda seed: (9 - seed) % 64, "a constant, less its low bits", 1 / 64),
        (lambda seed: (seed + 9) % 100, "its last digits", 1.01 / 100),
        (lambda seed: (seed >> 23) ^ 0x5A, "some of its bits", 24 / 256),
        (lambda seed: int(f"{seed}"[:3]), "some of its digits", 32 / 1000),
    ],
)
def test_a_part_of_the_seed_is_reported_when_its_odds_reach_the_stated_rate(encode, relation, chance):
    right = guesses_needed(chance)
    number, alarm = first_alarm(showing_seeds(encode))
    assert number == 1 + right
    assert alarm.words.endswith(
        f"seed ({relation}): read as a number, it was right in {right} of {right} hands"
    )


def test_a_place_is_tried_as_the_seed_once_a_hand_however_many_seats_are_sent_it():
    hands = showing_seeds(lambda seed: seed % 100, glimpse(12345, seat=1), glimpse("eu", place="region"))
    assert first_alarm(hands)[0] == 1 + guesses_needed(1.01 / 100)


def test_a_constant_does_not_give_away_a_seed_that_is_constant_too():
    assert first_alarm([hand({}, glimpse(777), seed=123)] * 30) is None


def relation(name, number, seed, last=5, last_seed=1234):
    """Whether it holds, and the chance that is claimed for it; None if it is not tried."""
    found = {it: rest for it, *rest in leaks._seed_relations(number, seed, last, last_seed)}
    return found.get(name)


@pytest.mark.parametrize(
    ("name", "margin"),
    [("its low bits, less a constant", 1), ("a constant, less its low bits", 1), ("its last digits", 1.01)],
)
def test_the_chance_of_a_relation_is_the_share_of_seeds_that_have_it(name, margin):
    period = math.lcm(64, 100)
    share = sum(relation(name, 77, seed)[0] for seed in range(period)) / period
    assert relation(name, 77, 0)[1] == pytest.approx(share * margin)


def test_eight_bits_may_come_from_anywhere_in_the_seed_and_each_place_adds_to_the_chance():
    def holds(seed):
        return relation("some of its bits", 0xFF, seed, last=0, last_seed=0)[0]

    places = [shift for shift in range(32) if holds(0xFF << shift)]
    assert places == list(range(31 - 8 + 1))
    assert not holds(0x7F)
    assert relation("some of its bits", 0, 0)[1] == len(places) / 2**8


@pytest.mark.parametrize(
    ("number", "holds", "chance"),
    [
        (345, True, 0.032),
        (543, True, 0.032),
        (354, False, 0.032),
        (2345678, True, 3.2e-6),
        (23456789, True, 3.2e-7),
        (1234567891, True, 3.2e-7),
    ],
)
def test_digits_of_the_seed_count_in_either_direction_and_as_eight_at_most(number, holds, chance):
    assert relation("some of its digits", number, 1234567891) == [holds, pytest.approx(chance)]


@pytest.mark.parametrize("number", [34, 12345678910])
def test_too_few_or_too_many_digits_are_not_looked_for_in_the_seed(number):
    assert relation("some of its digits", number, 1234567891) is None
