"""Tables arrive on a clock of their own, and a server that cannot keep up shows in their first card."""

import asyncio
import math
import random
from itertools import pairwise
from statistics import median
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from harness.base.meter import Family
from harness.engine.arrivals import Arrivals
from harness.formats.messages import Arrive, Batch, DeployBegins, DeployEnds, Plan
from harness.scenario import Scenario, TableKind
from tests.support.virtual_engine import scenario, virtual_engine
from tests.support.virtual_time import VirtualClock, VirtualLoop


def arriving(rate, tables, stay=None, think=(0, 0), **kind):
    return replace(scenario(tables=tables, think=think, seats=2, **kind), arrivals=rate, stay=stay, audit=0)


def arrival_times(seconds, share=1.0, ceiling=6, index=0, engines=1):
    clock, times = VirtualClock(), []
    loop, began = VirtualLoop(clock), clock.now
    services = SimpleNamespace(
        plan=Plan(scenario=Scenario(name="", arrivals=5), target="", index=index, engines=engines),
        clock=SimpleNamespace(now=clock),
        rng=lambda purpose: random.Random(purpose),
        tasks=SimpleNamespace(spawn=loop.create_task),
    )
    slots = SimpleNamespace(set_ceiling=lambda _: None, arrive=lambda _, at: times.append(at - began))
    loop.do(Arrivals(services, slots).follow, Arrive(share, ceiling))
    clock.run(seconds)
    loop.kill()
    return times


@pytest.mark.parametrize("share", [1.0, 0.4])
def test_arrivals_are_a_poisson_process_whose_rate_a_stage_scales(share):
    times, rate = arrival_times(200, share), 5 * share
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert times[0] == 0
    assert len(times) == pytest.approx(200 * rate, rel=0.12)
    assert sum(gap > 1 / rate for gap in gaps) / len(gaps) == pytest.approx(1 / math.e, abs=0.06)


def test_engines_share_the_same_arrivals_as_they_share_the_ceiling():
    whole = arrival_times(30)
    for ceiling, shares in ((3, (2 / 3, 1 / 3)), (1, (1, 0))):
        parts = [arrival_times(30, ceiling=ceiling, index=index, engines=2) for index in range(2)]
        assert sorted(parts[0] + parts[1]) == whole
        assert [len(part) / len(whole) for part in parts] == pytest.approx(shares, abs=0.01)


def test_over_the_servers_capacity_the_first_card_grows_and_the_ceiling_turns_tables_away():
    outcomes, first_cards = {}, {}
    # A hand of two takes about 20 actions, so at 10 actions a second the server can take a table every 2 s.
    for rate in (0.1, 2):
        with virtual_engine(arriving(rate, tables=8), "--service-time", "100") as engine:
            engine.tell(Arrive(1, 8))
            engine.play(15)
            outcomes[rate] = engine.meter.labels(Family.ARRIVALS)
            batches = [it.meter.latencies.get("first_card") for it in engine.all(Batch)]
            first_cards[rate] = [it.longest for it in batches if it]
            assert max(load.open for load in engine.loads) <= 8
            assert engine.troubles == []
    assert outcomes[0.1].keys() == {"admitted"}
    assert max(first_cards[0.1]) < 0.3
    assert outcomes[2]["turned_away"] > 8
    assert first_cards[2][0] < 0.1 < 0.3 < median(first_cards[2][4:])


def test_a_server_that_opens_no_room_slows_no_arrival_and_the_waits_count():
    async def never_start(request, handler):
        if request.path.endswith("/rooms") and request.method == "POST":
            await asyncio.sleep(1000)
        return await handler(request)

    with virtual_engine(arriving(100, tables=12), intercept=never_start) as engine:
        engine.tell(Arrive(1, 12))
        engine.play_until(lambda: engine.count(Family.ARRIVALS, "turned_away"), 0.6)
        assert sum(path.endswith("/rooms") for path in engine.server.requests) == 12
        engine.play(2)
        engine.finish(at_once=True)
        waits = engine.meter.latencies["first_card"]
        assert (waits.count, waits.percentile(1) > 2) == (12, True)


def test_our_own_pacing_is_neither_in_the_first_card_nor_held_against_the_server():
    by_code = arriving(1, tables=2, ways_in={"code": 1})
    with virtual_engine(by_code, code_lookups_per_minute=1) as engine:
        engine.tell(Arrive(1, 2))
        engine.play_until(lambda: engine.count(Family.HANDS, "finished") == 2, 70)
        assert engine.meter.latencies["first_card"].longest < 0.5
        assert engine.count(Family.ARRIVALS, "turned_away_by_us") > 30
        assert engine.count(Family.ARRIVALS, "turned_away") == 0


def test_the_wait_of_a_table_that_arrives_during_a_deploy_is_not_calm():
    with virtual_engine(arriving(2, tables=4, think=(1, 1))) as engine:
        engine.play(1)
        engine.tell(DeployBegins(1), Arrive(1, 4))
        engine.freeze_server(2)
        engine.tell(DeployEnds(1))
        engine.freeze_server(2)
        engine.play(2)
        batches = engine.all(Batch)
        assert {it.around_deploy for it in batches if "first_card" in it.meter.latencies} == {True}
        assert not batches[-1].around_deploy


def test_tables_stay_their_hands_and_each_named_kind_has_its_part_of_the_figures():
    kinds = [TableKind(name="short", seats=2, hands_per_room=1), TableKind(name="long", seats=2)]
    with virtual_engine(replace(arriving(0.2, tables=4, stay=(2, 2)), kinds=kinds)) as engine:
        engine.tell(Arrive(1, 4))
        engine.play_until(lambda: engine.count(Family.HANDS, "finished") >= 3)
        engine.finish_cleanly()
        whole, short, long = engine.meter, engine.meter.kinds["short"], engine.meter.kinds["long"]
    for part, hands in ((short, 1), (long, 2)):
        assert part.value(Family.HANDS, "finished") == hands * part.value(Family.TABLES, "opened") > 0
    for operation in ("act", "first_card", "create_room"):
        assert whole.latencies[operation].count == sum(it.latencies[operation].count for it in (short, long))
    assert whole.total(Family.ACTIONS) == short.total(Family.ACTIONS) + long.total(Family.ACTIONS)
