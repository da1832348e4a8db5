"""The benchmark's contenders lean on our transport and our referee, so a change to those can break them."""

from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("name", ["floor", "locust", "locust-refereed"])
def test_a_rival_plays_through_the_benchmarks_window(monkeypatch, tmp_path, name):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    import cpu_per_action

    monkeypatch.setattr(cpu_per_action, "THINK_MS", (1, 10))
    method = cpu_per_action.Method(tables=1, seconds=1, rounds=1, in_turn=True, release=tmp_path, core=None)
    with cpu_per_action.open_bench() as bench:
        (window,) = cpu_per_action.measure([(name, bench)], method)
    assert window.actions_per_s > 0
