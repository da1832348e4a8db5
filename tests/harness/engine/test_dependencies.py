"""Tables come through an outage of the store or the relay, and a server that does not is caught."""

import asyncio

import pytest

from harness.base.meter import Family
from harness.formats.messages import DeployBegins
from harness.formats.network import Network
from harness.standin.defects import planted
from harness.standin.hub.calls import RoomCalls
from harness.standin.server import Parts
from harness.standin.store_link import StoreAway
from tests.support.virtual_engine import scenario, virtual_engine
from tests.support.virtual_services import virtual_stack

PAIR = scenario(seats=2, think=(0.3, 0.4), options={"instantWins": []})


def test_a_right_server_comes_through_each_outage_and_only_that_is_excused():
    with virtual_stack(scenario(seats=2, think=(0.5, 0.6), spectators=1), "--short-timers") as stack:
        engine, seen = stack.engine, {}
        for deploy in [("freeze", "postgres"), ("kill", "postgres"), ("freeze", "proxy"), ("kill", "proxy")]:
            engine.play(0.5)
            stack.deploy(*deploy, hold=7 if deploy == ("freeze", "postgres") else 2)
            it = stack.recovery()
            assert it.hands_resumed == it.hands_live == 1
            assert it.actions_held_up or deploy == ("kill", "proxy")
            assert it.stood_still_s >= 1.9
            seen[deploy] = it.reconnects
        engine.finish_cleanly()
        assert list(seen.values()) == [0, 0, 0, 3]
        excused = engine.meter.labels(Family.EXCUSED)
        assert excused["dependency"] and not {"deploy", "room-loading", "seats-returning"} & set(excused)


def test_recovery_is_timed_from_the_return_however_late_the_master_tells_of_it():
    with virtual_stack(PAIR) as stack:
        stack.engine.play(1)
        stack.deploy("kill", "proxy", hold=0.12, told_after=6)
        recovery = stack.recovery()
        # The first try is refused, and the second comes 1 s after the cut. A thinking time follows.
        assert recovery.views_back_s == pytest.approx(0.88, abs=0.1)
        assert 0.3 - 0.05 <= recovery.tables_moved_s - recovery.views_back_s <= 0.4 + 0.05


def test_players_say_again_that_they_are_ready_if_the_outage_failed_that_call():
    class FailsFirstNext(RoomCalls):
        async def reach_store(self, method):
            if method == "Next" and not failed:
                failed.append(method)
                raise StoreAway

    failed = []
    with virtual_stack(scenario(seats=2, think=(0.05, 0.05)), parts=Parts(calls=FailsFirstNext)) as stack:
        stack.engine.tell(DeployBegins(1, service="postgres"))
        stack.engine.play_until(lambda: failed)
        stack.engine.play_until(lambda: stack.engine.server.rooms[0].hand > 1, seconds=2)


class AcksAndForgets(RoomCalls):
    async def invoke(self, connection, call):
        if call.target == "Act" and not await self._context.store_link.answers():
            return {"result": None}
        return await super().invoke(connection, call)


@pytest.mark.parametrize("parts", [planted("ack-without-store"), Parts(calls=AcksAndForgets)])
def test_an_action_that_is_acknowledged_and_lost_in_the_outage_fails(parts):
    with virtual_stack(PAIR, parts=parts) as stack:
        stack.engine.play(1)
        stack.deploy("kill", "postgres", hold=1)
        stack.engine.play_until(lambda: "action-kept" in stack.engine.violations, seconds=60)


@pytest.mark.parametrize("defect", ["leak-hand", "wrong-score"])
def test_wrong_data_is_not_excused_while_the_outage_lasts(defect):
    with virtual_stack(PAIR, parts=planted(defect)) as stack:
        stack.engine.tell(DeployBegins(1, service="postgres"))
        stack.engine.play_until(lambda: stack.engine.violations, seconds=120)


def after_an_outage(then):
    """Calls that go wrong from a failed round trip to the store on. `then` is told how long ago it was."""

    class Calls(RoomCalls):
        failed_at = None

        async def reach_store(self, method):
            if not await self._context.store_link.answers():
                self.failed_at = self._context.clock()
                raise StoreAway
            if self.failed_at is not None:
                await then(self._context.clock() - self.failed_at)

    return Parts(calls=Calls)


def test_a_table_that_never_recovers_fails():
    hangs = after_an_outage(lambda _: asyncio.Future())
    with virtual_stack(scenario(seats=2, turn_seconds=0), parts=hangs) as stack:
        stack.engine.play(1)
        stack.deploy("kill", "postgres")
        recovery = stack.recovery()
        assert (recovery.hands_live, recovery.hands_resumed, recovery.tables_moved_s) == (1, 0, None)
        assert {"no-freeze", "table-moves"} <= set(stack.engine.violations)


@pytest.mark.parametrize(("errs_for", "broken"), [(0.9, []), (1.6, ["server-errors"])])
def test_errors_that_outlast_the_outage_by_over_a_second_are_not_excused(errs_for, broken):
    async def err(since):
        if since < errs_for:
            raise StoreAway

    with virtual_stack(PAIR, parts=after_an_outage(err)) as stack:
        stack.engine.play(1)
        stack.deploy("kill", "postgres")
        assert stack.recovery().hands_resumed == 1
        assert list(stack.engine.violations) == broken


@pytest.mark.parametrize("service", ["postgres", "proxy"])
def test_an_api_that_restarts_during_another_services_outage_is_not_excused(service):
    with virtual_stack(PAIR) as stack:
        server = stack.engine.server
        stack.engine.play(2)
        stack.deploy("kill", service, meanwhile=lambda: (server.kill(), server.start()))
        stack.recovery()
        assert "the server restarted outside a planned deploy" in stack.engine.troubles[0]
        assert "server-stays-up" in stack.engine.violations


def test_a_slow_link_delays_every_call_each_way_and_is_held_against_nobody():
    blips = scenario(seats=3, think=(0, 0), behaviours={"blip": 20, "slow-link": 20})
    with virtual_engine(blips, network=Network(delay=0.3, jitter=0.1)) as engine:
        engine.play(30)
        engine.finish_cleanly()
        assert all(engine.behaviours[name].done for name in ("blip", "slow-link"))
        for operation, trips in {"act": 1, "create_room": 1, "replay": 1, "connect": 3}.items():
            shortest, longest = engine.meter.latencies[operation].percentiles(0.01, 100)
            assert 0.39 * trips <= shortest <= longest <= 0.9 * trips, operation
        fastest, slowest = engine.meter.latencies["act"].percentiles(5, 95)
        assert slowest - fastest > 0.1
        assert engine.count(Family.MILLISECONDS, "stalled") == max(it.slow for it in engine.loads) == 0
