import asyncio
import itertools
import math
import random
from collections import Counter

from botclients.rooms import retry_delays
from harness.engine.budget import HandBudget
from harness.engine.disturbances import Disturbances
from harness.engine.mix import mix
from harness.engine.slots import identities_needed
from harness.formats.messages import Plan
from harness.master.deployer import schedule
from harness.scenario import Deploy, Scenario, TableKind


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


def test_a_seed_repeats_the_deploy_schedule():
    deploys = [Deploy("kill", at=0.5, scatter=0.2), Deploy("freeze", at=0.1)]
    assert schedule(deploys, 1) == schedule(deploys, 1) != schedule(deploys, 2)
    assert [deploy.kind for deploy in schedule(deploys, 1)] == ["freeze", "kill"]


def test_a_fault_excuses_only_what_began_before_the_server_was_back():
    world = Disturbances(now=0, fatal_lag_s=5)
    assert not world.excuses(began=1)
    world.fault_begins()
    assert world.excuses(began=1)
    assert world.waited(since=1, now=500) == 0
    world.server_is_back(now=600)
    assert world.excuses(began=599)
    assert not world.excuses(began=602)
    assert world.waited(since=1, now=610) == 10


def test_deadlines_start_again_after_a_fault_and_after_our_own_lag():
    world = Disturbances(now=0, fatal_lag_s=5)
    world.tick(0.05)
    assert world.calm_since(0.06) == 0
    assert world.calm_since(1.0) == 1.0  # before the tick that notices the pause
    world.tick(1.0)
    assert (world.calm_since(1.01), world.we_stalled(1.01)) == (1.0, False)
    world.fault_begins()
    world.server_is_back(1.02)
    assert world.calm_since(1.03) == math.inf
    world.seats_are_back(1.04)
    assert world.calm_since(1.05) == 1.04
    assert world.we_stalled(9)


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
