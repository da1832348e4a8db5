"""A 429 is waited out, and is never put down to the server's speed."""

from aiohttp import web

from harness.base.meter import Family
from harness.formats.messages import Load
from harness.formats.summary import Ground
from tests.support.virtual_engine import scenario, virtual_engine

BY_CODE = scenario(tables=2, seats=2, think=(4, 5), ways_in={"code": 1})
# The server allows fewer look-ups than the plan says, as when another run has spent them.
SPENT = {"env": {"Rooms__CodeLookupsPerMinute": "1"}, "code_lookups_per_minute": 20}


def limit_joins(times):
    refusals = iter(range(times))

    async def limit(request, handler):
        if request.path.endswith("/join") and next(refusals, None) is not None:
            return web.Response(status=429)
        return await handler(request)

    return limit


def test_a_429_on_a_look_up_is_excused_and_its_table_is_held_and_not_slow():
    with virtual_engine(BY_CODE, **SPENT) as engine:
        engine.play(20)
        assert engine.load == Load(open=1, held=1)
        engine.play_until(lambda: engine.load == Load(open=2), 60)
        assert not any(load.slow for load in engine.loads)
        engine.finish_cleanly()
        assert engine.count(Family.EXCUSED, "rate-limit")
        assert engine.count(Family.MILLISECONDS, "stalled") == 0


def test_a_429_on_another_call_is_named_as_a_limit_and_costs_the_pass():
    with virtual_engine(scenario(seats=2), intercept=limit_joins(3)) as engine:
        engine.play_until(lambda: engine.count(Family.ACTIONS, "accepted"))
        engine.finish()
        assert {doubt.ground for doubt in engine.gathered("doubts")} == {Ground.RATE_LIMIT}
        assert "join met a rate limit" in engine.gathered("doubts")[0].text
        assert (engine.violations, engine.gathered("losses")) == ({}, [])
        assert not any(load.slow for load in engine.loads)


def test_a_limit_outside_the_contract_that_never_lifts_loses_the_table_and_breaks_no_check():
    with virtual_engine(scenario(seats=2), intercept=limit_joins(1000)) as engine:
        engine.play_until(lambda: engine.count(Family.TABLES, "lost"), 40)
        engine.finish(at_once=True)
        assert (engine.violations, engine.server.rooms) == ({}, [])
