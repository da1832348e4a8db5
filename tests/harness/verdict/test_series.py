"""Growth and drift on written timelines."""

import random

import pytest

from harness.formats.server import ServerSample
from harness.formats.timeline import Tick
from harness.verdict.series import MOST_BUCKETS, Series, median_act_ms
from harness.verdict.server import server_figures
from tests.support.reports import histogram

HOUR = 3600


def timeline(seconds, sample, step=1, **fields):
    return [
        Tick(at_s=at, seconds=step, server=sample(at), **{name: it(at) for name, it in fields.items()})
        for at in range(step, seconds + 1, step)
    ]


def growth(seconds, mb, step=10, **fields):
    return server_figures(
        timeline(seconds, lambda at: ServerSample(rss_mb=mb(at)), step, **fields)
    ).memory_growth_mb_per_h


@pytest.mark.parametrize("period", [37, 170, 410, 900, 1500])
def test_a_sawtooth_is_no_leak_at_any_phase(period):
    for phase in range(0, period, period // 7):
        found = growth(HOUR, lambda at, phase=phase: 150 + 300 * ((at + phase) % period) / period)
        assert found.low < 50
        assert found.stayed_up_mb == 0 or period > HOUR / 4


@pytest.mark.parametrize("period", [37, 170])
def test_a_leak_under_a_sawtooth_and_spikes_is_measured(period):
    rng = random.Random(period)
    found = growth(
        HOUR, lambda at: 150 + 200 * at / HOUR + 100 * (at % period) / period + 900 * (rng.random() < 0.05)
    )
    assert 150 < found.low < 200 < found.high < 250


def test_warming_up_and_more_load_are_no_growth():
    assert growth(HOUR, lambda at: min(100 + at, 700)).estimate == 0
    stages = {"tables_wanted": lambda at: 10 + 90 * (at > 1500)}
    assert growth(HOUR, lambda at: 100 + 400 * (at > 1500), **stages).estimate == 0
    ramp = {"tables_wanted": lambda _: 100, "tables_open": lambda at: min(100, at // 20)}
    assert growth(HOUR, lambda at: min(at, 2000), **ramp).estimate == 0


def test_a_restart_hides_no_leak_and_counts_are_added_across_it():
    def sample(at):
        up = at - 600 * (at > 600)
        return ServerSample(cpu_s=up / 2, rss_mb=100 + up / 10, collections=up, full_collections=up // 100)

    found = server_figures(timeline(1800, sample, step=10))
    assert (found.restarts, found.collections, found.full_collections, found.cpu_cores.mean) == (
        1,
        1790,
        18,
        0.5,
    )
    assert (found.memory_growth_mb_per_h.estimate, found.memory_growth_mb_per_h.watched_s) == (360, 1200)


def test_a_short_run_has_levels_and_no_growth():
    found = server_figures(timeline(3, lambda at: ServerSample(rss_mb=(10, 60, 20)[at - 1])))
    level = found.memory_mb
    assert (level.first, level.last, level.mean, level.max) == (10, 20, 30, 60)
    assert found.memory_growth_mb_per_h is found.rooms is found.database_down_s is None
    assert server_figures(timeline(3, lambda _: None)) is None


def test_a_long_series_stays_small_and_a_slow_spell_is_no_drift():
    rising, spell = Series(), Series()
    for tick in timeline(5000, lambda _: None):
        rising.add(tick, tick.at_s / 50)
        spell.add(tick, 500 if 4500 < tick.at_s < 4800 else 20)
    assert len(rising._longest.buckets) <= MOST_BUCKETS
    assert rising.drift().low < rising.drift().estimate == pytest.approx(67.5, abs=1.5)
    assert spell.drift().low == 0


def test_the_jitter_of_a_slow_link_is_no_drift():
    def drift(seed):
        series, rng = Series(), random.Random(seed)
        for tick in timeline(30, lambda _: None):
            series.add(tick, rng.gauss(600, 40))
        return series.drift()

    drifts = [drift(seed) for seed in range(200)]
    assert max(it.estimate for it in drifts) > 50 > max(it.low for it in drifts)


@pytest.mark.parametrize(("apart", "median_ms"), [(0, 50), (4, 50), (20, None)])
def test_a_saturated_second_has_a_median_unless_most_of_its_answers_were_counted_apart(apart, median_ms):
    bounds = {
        "apart_least": {"act": histogram(*[0.01] * apart)},
        "apart_most": {"act": histogram(*[0.3] * apart)},
    }
    act = histogram(*[0.05] * 10)
    tick = Tick(at_s=1, seconds=1, act=act, timed_by_kernel=True, generator_saturated=True, **bounds)
    assert median_act_ms(tick) == (median_ms and pytest.approx(median_ms, rel=0.01))
