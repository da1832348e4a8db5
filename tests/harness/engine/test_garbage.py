"""The engine collects young garbage often enough to keep each pause short."""

from unittest.mock import patch

import pytest

from harness.engine.clock import TICK_S
from tests.support.virtual_engine import scenario, virtual_engine


@pytest.mark.parametrize(("tables", "period_s"), [(1, 1), (3, TICK_S)])
def test_young_garbage_is_collected_on_every_tick_only_with_many_tables(tables, period_s):
    with (
        patch("harness.engine.engine.MANY_TABLES", 3),
        patch("harness.engine.engine.gc") as gc,
        virtual_engine(scenario(tables=tables, seats=2, think=(4, 5))) as engine,
    ):
        engine.play(2)
        gc.reset_mock()
        engine.play(5)
        assert gc.collect.call_count == pytest.approx(5 / period_s, abs=2)
