import itertools
import random
import zlib
from collections import defaultdict

import pytest

from harness.base.meter import Family
from harness.judge.run import leaks, seats, seeds
from harness.judge.run.judge import FEWEST_DEALS
from tests.support.deals import JudgedRun, deals
from tests.support.vectors import GAME

MASK = 2**31 - 1


def counter(step):
    numbers = itertools.count(1_234_567_890, step)
    return lambda deal, rng: next(numbers) & MASK


def chain(following, key):
    """Each seed follows from the last one with the same key."""
    last = {}

    def seed_of(deal, rng):
        last[key(deal)] = following(last.get(key(deal)) or rng.getrandbits(31))
        return last[key(deal)]

    return seed_of


def clock(ticks):
    return lambda deal, rng: int(deal.dealt_at * ticks) + 1_790_000_000 * ticks & MASK


def restarting(every):
    numbers = itertools.count()
    return lambda deal, rng: random.Random(next(numbers) % every).getrandbits(31)


def now_and_then_again(share):
    last = defaultdict(int)

    def seed_of(deal, rng):
        if not last[deal.room] or rng.random() > share:
            last[deal.room] = rng.getrandbits(31)
        return last[deal.room]

    return seed_of


def best_of(tries, seat_of, measure="high cards"):
    def seed_of(deal, rng):
        def strength(seed):
            return GAME.hidden.strengths(GAME.hidden.dealt(deal.seats, seed))[measure][seat_of(deal)]

        return max((rng.getrandbits(31) for _ in range(tries)), key=strength)

    return seed_of


def lcg(seed):
    return (1103515245 * seed + 12345) & MASK


# Each server is made anew for a run, and is caught within so many hands.
UNFAIR = {
    "a constant": (lambda: lambda deal, rng: 20260101, 3),
    "a counter": (lambda: counter(1), 5),
    "a counter with a long step": (lambda: counter(0x3C6EF35F), 20),
    "a clock in seconds": (lambda: clock(1), 5),
    "a clock in milliseconds": (lambda: clock(10**3), 10),
    "a clock in microseconds": (lambda: clock(10**6), 10),
    "a clock in nanoseconds": (lambda: clock(10**9), 20),
    "a generator seeded by the clock": (lambda: lambda deal, rng: hashed(int(deal.dealt_at)), 10),
    "the hand's number": (lambda: lambda deal, rng: hashed(deal.hand), 5),
    "the room": (lambda: lambda deal, rng: hashed(deal.room), 20),
    "the room's code": (lambda: lambda deal, rng: int(deal.code) * 2654435761 + deal.hand & MASK, 10),
    "the room's id": (lambda: lambda deal, rng: int(deal.room[:8], 16) + deal.hand & MASK, 10),
    "the room plus the hand": (lambda: lambda deal, rng: hashed(deal.room) + deal.hand * 7919 & MASK, 20),
    "a checksum of both": (lambda: lambda it, rng: zlib.crc32(f"{it.room}:{it.hand}".encode()) & MASK, 30),
    "the room's last seed": (lambda: chain(lcg, lambda deal: deal.room), 30),
    "the server's last seed": (lambda: chain(lambda seed: seed * 48271 % MASK, lambda deal: 0), 50),
    "16 bits": (lambda: lambda deal, rng: rng.getrandbits(16), 10),
    "24 bits": (lambda: lambda deal, rng: rng.getrandbits(24), 20),
    "30 bits": (lambda: lambda deal, rng: rng.getrandbits(30), 100),
    "5,000 seeds": (lambda: lambda deal, rng: hashed(rng.randrange(5000)), 300),
    "the same seeds after a restart": (lambda: restarting(100), 105),
    "one deal in 20 again": (lambda: now_and_then_again(0.05), 200),
    "the host gets the best of 8": (lambda: best_of(8, lambda deal: deal.host), 50),
    "the host gets the better of 2": (lambda: best_of(2, lambda deal: deal.host), 200),
    "the last loser gets the best of 8": (lambda: best_of(8, lambda deal: deal.loser), 50),
    "the last winner gets the best of 8": (lambda: best_of(8, lambda deal: deal.winner), 50),
    "a bot gets more 2s": (lambda: best_of(3, lambda deal: deal.bots[0], "2s"), 100),
    "seat 1 gets more bombs": (lambda: best_of(5, lambda deal: 1, "bombs"), 200),
}


def hashed(value):
    return random.Random(str(value)).getrandbits(31)


@pytest.mark.parametrize("server", UNFAIR)
def test_an_unfair_server_is_caught_soon(server):
    make, hands = UNFAIR[server]
    run = JudgedRun(deals(make(), hands))
    assert run.broken == ["fair-deals"]
    assert run.ran("fair-deals") == run.hands


def test_the_finding_names_the_seat_and_its_advantage():
    (violation,) = JudgedRun(deals(best_of(8, lambda deal: deal.host, "2s"))).violations
    assert violation.message.startswith("the host is dealt more 2s than the others, by 1.")


def test_too_few_hands_do_not_run_the_check():
    ran = [JudgedRun(deals(hands=FEWEST_DEALS + more)).ran("fair-deals") for more in (-1, 0, 1)]
    assert ran == [0, FEWEST_DEALS, FEWEST_DEALS + 1]


def test_the_check_breaks_once():
    run = JudgedRun(deals(counter(1)))
    run.judge.take(deals(counter(1), 20), 0)
    assert list(run.judge.judge(run.counts.meter)) == []
    assert run.counted(Family.VIOLATIONS) == {"fair-deals": 1}


def test_one_repeat_is_no_alarm_in_a_run_so_long_that_chance_gives_one():
    run, tests = list(deals(hands=3000)), seeds.SeedTests()
    run[-1].seed = run[0].seed
    assert not any(map(tests.take, run))


def test_what_is_remembered_is_bounded(monkeypatch):
    monkeypatch.setattr(seeds, "MOST_REMEMBERED", 50)
    run, tests = list(deals(hands=120)), seeds.SeedTests()
    assert not any(map(tests.take, run))
    assert [tests.has_met(run[it].seed) for it in (0, -1)] == [False, True]


def test_the_stated_rates_together_are_under_one_run_in_10_000():
    assert seeds.FALSE_ALARMS + seats.FALSE_ALARMS + leaks.FALSE_ALARMS <= 8e-5


def false_alarms(runs, hands):
    """How many honest runs the tests of seeds, and those of seats, would fail."""
    by_seeds = by_seats = 0
    for run in range(runs):
        dealt, of_seeds, of_seats = list(deals(hands=hands, run=run)), seeds.SeedTests(), seats.SeatTests()
        by_seeds += any(map(of_seeds.take, dealt))
        hidden = GAME.hidden
        by_seats += any(of_seats.take(it, hidden.strengths(hidden.dealt(it.seats, it.seed))) for it in dealt)
    return by_seeds, by_seats


@pytest.mark.parametrize(("runs", "hands"), [(30, 60), pytest.param(400, 300, marks=pytest.mark.slow)])
def test_honest_runs_keep_to_a_rate_that_is_raised_until_it_can_be_measured(monkeypatch, runs, hands):
    for tests in (seeds, seats):
        monkeypatch.setattr(tests, "FALSE_ALARMS", 0.2)
    assert max(false_alarms(runs, hands)) <= 0.2 * runs


@pytest.mark.slow
def test_long_honest_runs_raise_no_alarm():
    assert false_alarms(10, 20_000) == (0, 0)
