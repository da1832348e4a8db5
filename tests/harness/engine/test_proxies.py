"""An engine behind what proxies do, on virtual time. A healthy server breaks no check, and a bad one does."""

import asyncio
import itertools

import pytest
from aiohttp import web

from harness.base.meter import Family
from harness.formats.messages import Ready
from harness.formats.summary import Ground
from harness.standin.defects import planted
from tests.support.virtual_engine import scenario, virtual_engine

BLIPS = scenario(seats=2, behaviours={"blip": 20})
PLACES = {
    "negotiate": lambda request: request.path.endswith("/negotiate"),
    "upgrade": lambda request: "Upgrade" in request.headers,
    "rest": lambda request: request.path.endswith("/join"),
}


def limiting(applies, status=429, retry_after=12, times=1):
    """`limit.asked` has the times at which the limited profile asked."""
    refused = []

    async def limit(request, handler):
        who = request.headers.get("X-Tohe-Device-Profile") or request.query.get("deviceProfile")
        if limit.on and applies(request) and refused[:1] in ([], [who]):
            limit.asked.append(asyncio.get_running_loop().time())
            if len(refused) < times:
                refused.append(who)
                return web.Response(status=status, headers={"Retry-After": str(retry_after)})
        return await handler(request)

    limit.on, limit.asked = True, []
    return limit


def accepted(engine):
    return engine.count(Family.ACTIONS, "accepted")


def grounds(engine):
    return {doubt.ground for doubt in engine.gathered("doubts")}


def test_a_cookie_set_at_negotiate_is_sent_on_the_upgrade_and_on_each_resume():
    routes, numbers = {}, itertools.count()

    async def stick(request, handler):
        who = request.query.get("deviceProfile")
        if "Upgrade" in request.headers and request.cookies.get("route") != routes[who]:
            return web.Response(status=404)
        answer = await handler(request)
        if request.path.endswith("/negotiate"):
            routes[who] = str(next(numbers))
            answer.set_cookie("route", routes[who])
        return answer

    with virtual_engine(BLIPS, intercept=stick) as engine:
        engine.play_until(lambda: engine.behaviours["blip"].done >= 2)
        engine.finish_cleanly()
        assert not engine.count(Family.RECONNECTS, "resume_failed")


@pytest.mark.parametrize("runs_it", [False, True])
def test_a_proxy_that_closes_every_used_connection_breaks_no_check(runs_it):
    used = set()

    async def close(request, handler):
        if (transport := request.transport) not in used:
            used.add(transport)
            return await handler(request)
        answer = await handler(request) if runs_it else web.Response()
        transport.abort()
        return answer

    with virtual_engine(scenario(seats=2, hands=1), intercept=close) as engine:
        engine.play_until(lambda: accepted(engine))
        engine.finish_cleanly()
        assert engine.count(Family.EXCUSED, "kept-connection")
        assert not engine.count(Family.MILLISECONDS, "stalled")


@pytest.mark.parametrize("ending", ["/join", "/history"])
def test_a_server_that_also_hangs_up_on_a_new_connection_fails(ending):
    async def hang_up(request, handler):
        if request.path.endswith(ending):
            request.transport.abort()
        return await handler(request)

    with virtual_engine(scenario(seats=2), intercept=hang_up) as engine:
        engine.play_until(lambda: engine.violations)
        assert "server-stays-up" in engine.violations


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("place", PLACES)
def test_a_limit_is_named_and_its_retry_after_is_kept(place, status):
    limit = limiting(PLACES[place], status)
    with virtual_engine(scenario(seats=2), intercept=limit) as engine:
        engine.play_until(lambda: accepted(engine))
        assert (grounds(engine), engine.violations) == ({Ground.RATE_LIMIT}, {})
        assert f"rate limit (HTTP {status})" in engine.gathered("doubts")[0].text
        assert 12 <= limit.asked[1] - limit.asked[0] < 13


def test_a_limit_on_a_resume_is_waited_out_before_the_seat_connects_afresh():
    limit = limiting(lambda request: "/hub" in request.path, 503)
    limit.on = False
    with virtual_engine(BLIPS, intercept=limit) as engine:
        engine.play_until(lambda: accepted(engine))
        limit.on = True
        engine.play_until(lambda: engine.count(Family.RECONNECTS, "fresh"))
        assert (grounds(engine), engine.violations) == ({Ground.RATE_LIMIT}, {})
        assert limit.asked[1] - limit.asked[0] >= 12


def test_a_limit_before_the_clock_starts_is_waited_out():
    limit = limiting(lambda request: request.path.endswith("/profiles"), 503, times=2)
    with virtual_engine(scenario(seats=2), intercept=limit) as engine:
        engine.play_until(lambda: accepted(engine))
        assert engine.troubles == []


def test_a_proxys_503_during_a_deploy_is_the_outage_and_no_limit():
    limit = limiting(PLACES["negotiate"], 503, retry_after=1)
    limit.on = False
    with virtual_engine(scenario(seats=2), intercept=limit) as engine:
        engine.play_until(lambda: accepted(engine))
        limit.on = True
        engine.deploy("kill", 0.5)
        engine.play_until(lambda: engine.count(Family.RECONNECTS, "fresh") == 2)
        assert (len(limit.asked), engine.troubles) == (2, [])


def test_a_bad_server_behind_a_limit_still_breaks_its_check():
    parts, limit = planted("watcher-keeps-seat"), limiting(PLACES["negotiate"], retry_after=1)
    with virtual_engine(
        scenario(tables=0, walkers=1), "--short-timers", parts=parts, intercept=limit
    ) as engine:
        engine.play_until(lambda: engine.violations, 60)
        assert (list(engine.violations), grounds(engine)) == (["leave-frees-seat"], {Ground.RATE_LIMIT})


def test_a_limit_among_a_walkers_sign_ups_does_not_spread_them_over_two_devices():
    limit = limiting(lambda request: request.path.endswith("/profiles") and next(seen) in (2, 3), 503, 1, 2)
    limit.on, seen = False, itertools.count()
    with virtual_engine(scenario(tables=0, walkers=1), "--short-timers", intercept=limit) as engine:
        engine.play_until(lambda: engine.all(Ready))
        limit.on = True
        engine.play_until(lambda: engine.count(Family.PROVOKED, "too_many_profiles") or engine.violations)
        assert (grounds(engine), engine.violations) == ({Ground.RATE_LIMIT}, {})


@pytest.mark.parametrize("ending", ["/negotiate", "/start", "/leave"])
def test_a_long_retry_after_is_no_stuck_table_and_does_not_hold_the_end_up(ending):
    limit = limiting(lambda request: request.path.endswith(ending), retry_after=3600)
    with virtual_engine(
        scenario(seats=2, think=(0, 0), hands=1), "--short-timers", intercept=limit
    ) as engine:
        engine.play_until(lambda: limit.asked)
        engine.play(25)
        assert engine.finish() < 60
        assert (grounds(engine), engine.violations) == ({Ground.RATE_LIMIT}, {})
