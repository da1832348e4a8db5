"""Rate limits and proof of work, on a clock that only the code's own waits move."""

import asyncio
import hashlib
import json
from collections import Counter

import pytest

from botclients.rooms import ContractMismatch, IdentityMaker, Pacer, Refused, RoomsApi, open_session
from botclients.rooms.models import Challenge
from botclients.rooms.proof import solve
from tests.support.badserver import http, scripted_server


class Clock:
    def __init__(self):
        self.now = 0.0

    async def sleep(self, seconds):
        await asyncio.sleep(0)
        self.now += seconds


class LimitedPlatform:
    """The identity routes, behind fixed one-minute windows."""

    def __init__(self, per_minute):
        self.clock = Clock()
        self.per_minute = per_minute
        self.requests = Counter()
        self.devices = []
        self.resets = 0

    def __call__(self, peer):
        if "/api/config" in peer.head:
            return http(body={"apiVersion": "1", "proofOfWork": False})
        window = self.clock.now // 60
        self.requests[window] += 1
        if self.requests[window] > self.per_minute:
            return http(429)
        if "/profiles" not in peer.head:
            self.devices.append(f"tohe.device={self.resets}-{len(self.devices)}")
            return http(204, Set_Cookie=f"{self.devices[-1]}; path=/; httponly")
        return http(body=json.loads(peer.body)) if f"device={self.resets}-" in peer.head else http(401)


@pytest.fixture
async def limited():
    platform, notices = LimitedPlatform(per_minute=20), []
    async with scripted_server(platform) as server, open_session() as session:
        api = RoomsApi(session, server.url)
        yield platform, IdentityMaker(api, notify=notices.append, sleep=platform.clock.sleep), notices


async def test_the_maker_waits_out_each_window_and_says_so_once(limited):
    platform, maker, notices = limited
    made = await maker.make(42)
    assert len({who.profile_id for who in made}) == 42
    assert sorted(Counter(who.device for who in made).values()) == [2] + [5] * 8
    assert len(notices) == len(platform.requests) - 1 == 2
    assert "about 2 min" in notices[0] and "Identity__DeviceRequestsPerMinute" in notices[0]


async def test_a_limit_that_never_lifts_is_not_waited_on_for_ever(limited):
    platform, maker, notices = limited
    platform.per_minute = 3
    kept = []

    def keep_and_shut(who):
        kept.append(who)
        platform.per_minute = 0

    with pytest.raises(Refused, match="429"):
        await maker.make(5, keep_and_shut)
    assert (len(kept), len(notices)) == (1, 3)


async def test_later_profiles_fill_a_device_unless_the_server_has_lost_it(limited):
    platform, maker, _ = limited
    first, second = await maker.make(1) + await maker.make(1)
    platform.resets += 1
    (third,) = await maker.make(1)
    assert first.device == second.device != third.device


async def test_calls_that_can_be_left_out_take_only_half_of_a_minute():
    clock = Clock()
    pacer = Pacer(4, clock=lambda: clock.now, sleep=clock.sleep)
    assert [await pacer.take_if_free() for _ in range(3)] == [True, True, False]
    assert not pacer.delay
    clock.now += 61
    assert await pacer.take_if_free()


async def test_no_minute_holds_more_calls_than_the_pacer_allows():
    clock, starts = Clock(), []
    pacer = Pacer(3, clock=lambda: clock.now, sleep=clock.sleep)
    for pause in [50, 0, 5, 0, 0, 0, 0, 100]:
        clock.now += pause
        await pacer.wait()
        starts.append(clock.now)
    assert starts == [50, 50, 55, 111, 111, 116, 172, 272]


@pytest.mark.parametrize("number", [0, 2500])
async def test_the_proof_is_found_at_either_end_of_the_range(number):
    digest = hashlib.sha256(f"salt{number}".encode()).hexdigest()
    assert (await solve(Challenge("SHA-256", digest, "salt", 2500, "token"))).number == number


@pytest.mark.parametrize("max_number", [10, 10**12])
async def test_a_hopeless_challenge_is_a_mismatch(max_number):
    with pytest.raises(ContractMismatch):
        await solve(Challenge("SHA-256", "0" * 64, "salt", max_number, "token"))
