"""The tests of seeds. Their odds are held to a count of every seed, in a world that has only 128."""

import math
import random
from collections import defaultdict
from statistics import fmean

import pytest

from harness.formats.deals import Deal
from harness.judge.run import seeds

FEW = 128  # one more than a prime, as 2**31 is
EVERY_SEED = range(FEW)


def deal(seed, room="room", hand=2, at=0.0, code="none", engine=0):
    return Deal(room=room, code=code, hand=hand, dealt_at=at, seed=seed, seats=2, engine=engine)


class LastRatio:
    ratio = None

    def add(self, ratios):
        (self.ratio,) = ratios


def ratios(earlier, **next_deal):
    """By test, the ratio that each possible seed of the next deal would be given."""
    by_test = defaultdict(list)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"SEEDS": FEW, "_PRIME": FEW - 1, "SHARES": (1,)}.items():
            patch.setattr(seeds, name, value)
        for seed in EVERY_SEED:
            tests = seeds.SeedTests()
            for it in [*earlier, deal(seed, **next_deal)]:
                tests._odds = defaultdict(LastRatio)
                tests.take(it)
            for words, last in tests._odds.items():
                by_test[words].append(last.ratio)
    return dict(by_test)


def after(*earlier):
    return ratios([deal(seed) for seed in earlier])


def betting_on(chosen):
    """A fair bet, spread evenly over these seeds."""
    return pytest.approx([FEW / len(chosen) if seed in chosen else 0 for seed in EVERY_SEED])


def nearness_to(target):
    """Half of one over the root of the share of seeds that are as near, on a circle."""
    gaps = [min(abs(seed - target % FEW + turn) for turn in (-FEW, 0, FEW)) for seed in EVERY_SEED]
    return pytest.approx([0.5 * (sum(it <= gap for it in gaps) / FEW) ** -0.5 for gap in gaps])


def test_the_first_seed_of_a_run_is_held_against_nothing():
    assert after() == {}


@pytest.mark.parametrize("earlier", [(5,), (7, 7, 7), (0, 127, 64, 33)])
def test_no_test_gains_on_average_from_a_fair_seed_whatever_came_before(earlier):
    assert max(map(fmean, after(*earlier).values())) <= 1 + 1e-9


def test_a_repeat_is_a_fair_bet_on_the_seeds_so_far():
    assert after(100, 3, 64)["seeds repeat"] == betting_on({100, 3, 64})


def test_closeness_to_earlier_seeds_is_weighed_by_how_many_seeds_are_as_close():
    earlier = (100, 20, 60)
    found = after(*earlier)["seeds lie close to earlier ones"]
    gaps = [min(abs(seed - it) for it in earlier) for seed in EVERY_SEED]
    # Up to this gap the surroundings of the three do not overlap, so the share is exact.
    for seed in (it for it in EVERY_SEED if gaps[it] < 20):
        assert found[seed] == pytest.approx(0.5 * (sum(it <= gaps[seed] for it in gaps) / FEW) ** -0.5)


@pytest.mark.parametrize(
    ("earlier", "unchanged"),
    [((5,), range(7)), ((5, 5 ^ 0b11, 5 ^ 0b110000), (2, 3, 6)), ((0, 127), ())],
)
def test_each_bit_that_has_never_changed_is_expected_to_stay_three_times_in_four(earlier, unchanged):
    def chance(seed):
        stays = [seed & 2**bit == earlier[0] & 2**bit for bit in unchanged]
        return math.prod(0.75 if it else 0.25 for it in stays) / 2 ** (7 - len(stays))

    expected = [chance(seed) * FEW for seed in EVERY_SEED]
    assert after(*earlier)["some bits of the seeds never change"] == pytest.approx(expected)


def test_a_seed_is_held_against_the_last_of_its_engine_and_the_last_of_its_room():
    earlier = [deal(50), deal(3), deal(120, room="another"), deal(70, room="a third", engine=1)]
    found = ratios(earlier)
    assert found["each seed is close to the one before"] == nearness_to(120)
    assert found["each seed is close to the room's last"] == nearness_to(3)


@pytest.mark.parametrize(
    ("unit", "tick"), [("microseconds", 1e-6), ("tenths of a microsecond", 1e-7), ("nanoseconds", 1e-9)]
)
def test_a_clock_is_expected_to_have_moved_on_by_the_time_between_the_deals(unit, tick):
    found = ratios([deal(100, at=1 / 3)], at=1 / 3 + 300 * tick)
    assert found[f"seeds follow a clock in {unit}"] == nearness_to(400)


def test_a_step_that_any_room_has_taken_is_a_fair_bet_whether_it_adds_or_flips_bits():
    earlier = [deal(10, room="a"), deal(13, room="a"), deal(70, room="b"), deal(20, room="b"), deal(41)]
    expected = {41 + 3, 41 ^ 10 ^ 13, (41 - 50) % FEW, 41 ^ 70 ^ 20}
    assert ratios(earlier)["rooms go from seed to seed by the same steps"] == betting_on(expected)


@pytest.mark.parametrize("source", ["the one before", "the room's last"])
def test_a_linear_generator_is_a_fair_bet_on_its_next_seed(source):
    chain = [99, 10]  # the first is no part of it, and is forgotten
    for _ in range(2):
        chain.append((5 * chain[-1] + 3) % FEW)
    found = after(*chain)[f"each seed is a linear function of {source}, modulo 128"]
    assert found == betting_on({(5 * chain[-1] + 3) % FEW})


@pytest.mark.parametrize(
    ("codes", "modulus", "fitting"),
    [
        ((20, 23, 31), 128, {33 + 7 * 11}),
        ((20, 24, 32), 128, {(33 + 7 * 12 + 32 * it) % FEW for it in range(4)}),
        ((20, 20, 31), 128, set(EVERY_SEED)),
    ],
)
def test_a_line_through_two_codes_is_a_fair_bet_on_all_the_seeds_that_fit_it(codes, modulus, fitting):
    *known, code = codes
    earlier = [deal(33 + 7 * (it - 20), f"room {n}", 1, code=str(it)) for n, it in enumerate(known)]
    found = ratios(earlier, hand=1, code=str(code))
    assert found[f"each seed is a linear function of the room's code, modulo {modulus}"] == betting_on(
        fitting
    )


@pytest.mark.parametrize(("codes", "fitting"), [((1, 2, 0), {0, 127}), ((1, 1, 0), set(EVERY_SEED))])
def test_modulo_the_prime_the_lowest_and_the_highest_seed_are_the_same(codes, fitting):
    *known, code = codes
    earlier = [deal(9 * it, f"room {n}", 1, code=str(it)) for n, it in enumerate(known)]
    found = ratios(earlier, hand=1, code=str(code))
    assert found["each seed is a linear function of the room's code, modulo 127"] == betting_on(fitting)


@pytest.mark.parametrize(
    ("room", "hand", "tested"),
    [("0000012F-aa", 1, True), ("0000012F-aa", 2, False), ("0000012-aa", 1, False)],
)
def test_only_a_rooms_first_seed_is_held_against_an_id_that_starts_with_eight_digits(room, hand, tested):
    expected = {"a room's first seed is close to the start of its id": nearness_to(0x12F)} if tested else {}
    assert ratios([], room=room, hand=hand) == expected


def first_alarm(deals):
    tests = seeds.SeedTests()
    return next(((n, alarm) for n, it in enumerate(deals, start=1) if (alarm := tests.take(it))), None)


def unrelated(numbers):
    """Deals that share no room and no engine."""
    return [deal(seed, room=f"room {n}", hand=n + 2, engine=n) for n, seed in enumerate(numbers)]


def fair(hands):
    return random.Random(1).sample(range(2**31), hands)


@pytest.mark.parametrize("bit", [0, 30])
@pytest.mark.parametrize("value", [0, 1])
def test_one_stuck_bit_is_found_and_the_last_twelve_seeds_are_shown(bit, value):
    deals = unrelated(seed & ~(1 << bit) | value << bit for seed in fair(120))
    hands, alarm = first_alarm(deals)
    assert alarm.words == "some bits of the seeds never change"
    assert alarm.seen == [{"room": it.room, "hand": it.hand, "seed": it.seed} for it in deals[:hands][-12:]]


def test_a_single_repeat_is_an_alarm_only_while_the_stated_rate_cannot_explain_it():
    def odds(known):
        shares = (0.9, 0.3, 0.03, 0.003)
        return fmean((1 - it) ** (known - 1) * (1 - it + it * 2**31 / known) for it in shares)

    last = max(known for known in range(1, 300) if odds(known) >= 1 / 2e-6)
    hands, alarm = first_alarm(unrelated([*fair(last), fair(1)[0]]))
    assert (hands, alarm.words) == (last + 1, "seeds repeat")
    assert first_alarm(unrelated([*fair(last + 1), fair(1)[0]])) is None


def test_a_generator_modulo_the_largest_prime_seed_is_named():
    _, alarm = first_alarm(deal(pow(48271, 1000 + n, 2**31 - 1)) for n in range(10))
    assert alarm.words == "each seed is a linear function of the one before, modulo 2147483647"


@pytest.mark.parametrize(
    ("seed", "met"),
    [(10, True), (20, True), (30, True), (9, False), (21, False), (31, False), (2**31 + 20, True)],
)
def test_a_seed_has_been_met_if_its_31_bits_were_dealt_before(seed, met):
    tests = seeds.SeedTests()
    for it in (30, 2**31 + 10, 20):
        tests.take(deal(it))
    assert tests.has_met(seed) is met


@pytest.mark.parametrize(("hands", "met"), [(3, [True] * 3), (4, [False] * 3 + [True])])
def test_seeds_are_forgotten_only_when_one_more_would_pass_the_bound(monkeypatch, hands, met):
    monkeypatch.setattr(seeds, "MOST_REMEMBERED", 3)
    tests = seeds.SeedTests()
    for it in unrelated(fair(hands)):
        tests.take(it)
    assert list(map(tests.has_met, fair(hands))) == met
