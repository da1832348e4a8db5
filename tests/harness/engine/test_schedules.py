import asyncio
import itertools
import random
from collections import Counter

from botclients.rooms import retry_delays
from harness.engine.budget import HandBudget
from harness.engine.mix import mix
from harness.engine.slots import identities_needed
from harness.formats.messages import Plan
from harness.scenario import Scenario, TableKind


def first(count, items):
    return list(itertools.islice(items, count))


def test_retries_follow_the_platforms_client_and_jitter_only_lengthens_them():
    platform = [0, 1, 2, 5, 10, 10, 20, 2, 2]
    assert first(9, retry_delays(0, random.Random(1))) == platform
    jittered = first(9, retry_delays(0.5, random.Random(1)))
    assert jittered != platform
    assert all(plain <= delay <= 1.5 * plain for plain, delay in zip(platform, jittered, strict=True))


def test_a_mix_keeps_to_its_weights_even_in_a_short_run():
    assert Counter(first(6, mix([3, 2, 1, 0]))) == {0: 3, 1: 2, 2: 1}
    starts = Counter(next(mix([1, 1, 1], random.Random(seed))) for seed in range(90))
    assert min(starts[index] for index in range(3)) > 15


async def test_a_budget_gives_out_exactly_what_it_is_granted():
    grants = iter([2, 1, 0])
    budget = HandBudget(True, lambda: asyncio.get_running_loop().call_soon(budget.grant, next(grants)))
    assert sum(await asyncio.gather(*(budget.take() for _ in range(5)))) == 3
    budget.give_back()
    assert [await budget.take(), await budget.take()] == [True, False]


def test_identities_are_made_for_the_tables_that_can_open():
    kinds = [TableKind(), TableKind(seats=2, spectators=1)]
    assert identities_needed(Plan(scenario=Scenario(name="s", tables=4, kinds=kinds), target="")) == 14
    assert identities_needed(Plan(scenario=Scenario(name="s", tables=50, hands=1), target="")) == 4
