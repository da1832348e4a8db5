"""What a table does by itself, with no server."""

import random
from collections import defaultdict
from types import SimpleNamespace

import pytest

from botclients.games import DEFAULT_GAME
from harness.base.meter import Meter
from harness.engine.clock import LoopClock
from harness.engine.observer import Observers
from harness.engine.table import Table
from harness.formats.messages import Plan
from harness.judge.findings import Counts
from harness.judge.observations import Phase
from harness.judge.state import Setup
from harness.scenario import Scenario, TableKind
from tests.support.virtual_time import VirtualClock


def flat_out_table(time):
    plan, meter, clock = Plan(scenario=Scenario(name="s", think=(0, 0)), target=""), Meter(), LoopClock(time)
    setup = Setup(
        game=DEFAULT_GAME,
        timers=plan.timers,
        live_checks=True,
        recovery_s=60,
        longest_think_s=0,
        fatal_pause_s=5,
    )
    services = SimpleNamespace(
        plan=plan,
        meter=meter,
        round_trips=None,
        clock=clock,
        observers=Observers(plan, setup, Counts(meter), clock),
        platform=SimpleNamespace(api=SimpleNamespace(session=None, base_url="")),
        rng=lambda *_: random.Random(1),
    )
    return Table(services, "0-0", TableKind(), defaultdict())


def test_play_stays_slow_until_well_after_the_server_has_let_a_dropped_connection_go():
    time, moves = VirtualClock(), 0
    table, began = flat_out_table(time), time.now
    table.ease_off(15)
    table.ease_off(1)  # A shorter need does not cut the longer one short.
    while pause := table.thinking_time():
        time.run(pause)
        moves += 1
    assert time.now - began > 16
    assert 32_000 + moves * 1500 < 100_000


def test_a_table_cannot_skip_a_phase():
    with pytest.raises(AssertionError, match="cannot go from"):
        flat_out_table(VirtualClock()).enter_phase(Phase.PLAYING)
