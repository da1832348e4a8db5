import random
from collections import Counter
from types import SimpleNamespace

from harness.base.meter import Meter
from harness.engine.ledger import Ledger
from harness.engine.table import Table
from harness.formats.messages import Plan
from harness.scenario import Scenario, TableKind
from tests.support.vectors import GAME


def flat_out_table(clock):
    shared = SimpleNamespace(
        plan=Plan(scenario=Scenario(name="s", think=(0, 0)), target=""),
        game=GAME,
        ledger=Ledger(Meter(), GAME, 0, clock),
        clock=clock,
        rng=lambda *_: random.Random(1),
        table_states=Counter(),
    )
    return Table(shared, 0, 0, TableKind())


def test_play_stays_slow_until_well_after_the_server_has_let_a_dropped_connection_go():
    now, moves = 0.0, 0
    table = flat_out_table(lambda: now)
    table.ease_off(15)
    while pause := table.thinking_time():
        now, moves = now + pause, moves + 1
    assert now > 16
    assert 32_000 + moves * 1500 < 100_000


def test_a_bot_is_ours_from_before_its_join_is_answered():
    table = flat_out_table(lambda: 0.0)
    table.adopt(SimpleNamespace(profile_id="newcomer"))
    assert table.record.profiles == {"newcomer"}
