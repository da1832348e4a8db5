from prometheus_client import CollectorRegistry, generate_latest

from botclients.rooms import SeatState
from harness.base.histogram import Histogram
from harness.base.meter import MOST_CODES, OPERATIONS, Family, Meter
from harness.engine.table import Phase
from harness.formats.messages import Batch
from harness.formats.summary import BehaviourCount, DeployRecord, Obstacle, Skip, Summary
from harness.judge import CHECKS, EXCUSES
from harness.outputs.metrics import BOT_STATES, TABLE_STATES, Reading, RunCollector
from harness.verdict.tally import Tally
from tests.support.prometheus import Scrape


def scrape(reading):
    registry = CollectorRegistry()
    registry.register(RunCollector(lambda: reading))
    return Scrape(generate_latest(registry).decode())


def reading(meter=None, live=True, deploys=(), around_deploy=False, engines=1):
    tally = Tally()
    for engine in range(engines):
        batch = Batch(
            meter=meter or Meter(),
            lag=Histogram(),
            seconds=0.25,
            cpu_s=1,
            rss_bytes=1,
            tables={"playing": 3},
            bots={SeatState.SEATED.value: 12},
            around_deploy=around_deploy,
        )
        tally.add(engine, batch)
    summary = Summary(scenario="s", seed=1, target="t", started_at="2001-09-09T01:46:40Z", deploys=[*deploys])
    return Reading(summary, tally, live, tables_wanted=3, cpu_s=2.5, rss_bytes=100)


def series(scraped):
    return {(it.name, *sorted(it.labels.items())) for it in scraped.samples}


def test_counters_exist_from_zero_before_the_run_begins():
    before = scrape(Reading())
    assert {it.value for it in before.samples} == {0}
    assert {it.labels["check"] for it in before.named("violations_total")} == set(CHECKS)
    assert len(before.named("refusals_total")) == 3


def test_playing_adds_no_series_but_the_runs_own_facts():
    meter = Meter()
    for operation in OPERATIONS:
        meter.time(operation, 0.01)
    for check in CHECKS:
        meter.count(Family.VIOLATIONS, check)
    added = series(scrape(reading(meter, engines=8))) - series(scrape(Reading()))
    assert {name for name, *_ in added} == {"rooms_harness_run_info", "rooms_harness_run_start_time_seconds"}


def test_the_states_are_the_engines():
    assert set(TABLE_STATES) == set(Phase)
    assert set(BOT_STATES) == set(SeatState) - {SeatState.CLOSED}


def test_a_flood_of_refusal_codes_is_capped_and_still_counted():
    meter = Meter()
    for number in range(5000):
        meter.count(Family.UNEXPLAINED, f"{number}{'x' * 500}")
    scraped = scrape(reading(meter))
    codes = scraped.named("refusal_codes_total", cause="unexplained")
    assert len(codes) == MOST_CODES + 1
    assert max(len(it.labels["code"]) for it in codes) == 64
    assert scraped.total("refusal_codes_total") == scraped.total("refusals_total") == 5000


def test_codes_that_are_spelt_out_alike_share_one_series():
    meter = Meter()
    meter.count(Family.RACED, "a\nb")
    meter.count(Family.RACED, "a\\nb")
    assert [it.value for it in scrape(reading(meter)).named("refusal_codes_total", code="a\\nb")] == [2]


def test_gauges_add_up_over_engines_and_fall_to_zero_at_the_end():
    meter = Meter()
    meter.count(Family.ACTIONS, "accepted", 7)
    during, after = (scrape(reading(meter, live, engines=2)) for live in (True, False))
    gauges = ("running", "tables_wanted", "tables", "bots", "generator_memory_bytes")
    assert [during.total(name) for name in gauges] == [1, 3, 6, 24, 100]
    assert [after.total(name) for name in gauges] == [0] * 5
    assert series(after) == series(during)
    assert (after.total("actions_total"), after.total("generator_cpu_seconds_total")) == (14, 2.5)


def test_excuses_and_skipped_behaviours_are_counted():
    meter, excuse = Meter(), next(iter(EXCUSES))
    meter.count(Family.EXCUSED, excuse, 3)
    now = reading(meter)
    skips = [Skip(Obstacle.MOMENT, "no turn came", 2), Skip(Obstacle.MOMENT, "the hand ended", 5)]
    now.tally.behaviours["blip"] = BehaviourCount(skipped=skips)
    scraped = scrape(now)
    assert scraped.total("excused_total", excuse=excuse) == scraped.total("excused_total") == 3
    assert scraped.total("behaviours_skipped_total", behaviour="blip", obstacle="moment") == 7
    assert series(scraped) == series(scrape(reading()))


def test_buckets_are_cumulative():
    meter = Meter()
    for seconds in (0.0002, 0.03, 0.04, 0.3, 99):
        meter.time("act", seconds)
    scraped = scrape(reading(meter))
    buckets = {
        it.labels["le"]: it.value for it in scraped.named("round_trip_seconds_bucket", operation="act")
    }
    assert [buckets[le] for le in ("0.001", "0.025", "0.05", "0.5", "30.0", "+Inf")] == [1, 1, 3, 4, 4, 5]
    assert round(scraped.total("round_trip_seconds_sum"), 4) == 99.3702


def test_a_longer_sample_takes_none_out_of_a_bucket():
    for bound in ("0.005", "0.01", "0.025", "0.05", "0.1", "0.25", "0.5", "1.0"):
        meter = Meter()
        meter.time("fanout", float(bound) * 0.9999)
        before = scrape(reading(meter)).total("fanout_seconds_bucket", le=bound)
        meter.time("fanout", 20)
        assert scrape(reading(meter)).total("fanout_seconds_bucket", le=bound) == before


def test_a_deploy_is_counted_once_it_has_happened_and_its_figures_are_final():
    deploys = [
        DeployRecord(kind="graceful", at_s=1, problem="the command failed"),
        DeployRecord(kind="kill", at_s=5, happened=True, hands_live=4, hands_resumed=3, downtime_s=1.5),
        DeployRecord(kind="kill", at_s=9, happened=True, hands_live=2, hands_resumed=2, recovery_s=0.7),
    ]
    names = (
        "deploys_attempted_total",
        "deploys_total",
        "deploy_hands_live_total",
        "deploy_hands_resumed_total",
    )
    recovering, calm = (scrape(reading(deploys=deploys, around_deploy=it)) for it in (True, False))
    assert [recovering.total(name) for name in names] == [3, 1, 4, 3]
    assert [calm.total(name) for name in names] == [3, 2, 6, 5]
    assert [calm.total(f"deploy_recovery_seconds_{part}") for part in ("count", "sum")] == [1, 0.7]
    assert [(it.labels, it.value) for it in calm.named("last_deploy_time_seconds")] == [
        ({"kind": "kill"}, 1_000_000_009)
    ]


def test_another_services_deploys_are_kept_apart_from_the_apis():
    deploys = [
        DeployRecord(kind="kill", at_s=5, happened=True, downtime_s=1.5),
        DeployRecord(kind="kill", service="postgres", at_s=9, happened=True, downtime_s=4),
    ]
    scraped = scrape(reading(deploys=deploys))
    for name, expected in {
        "deploys_total": (1, 1),
        "deploy_downtime_seconds_sum": (1.5, 4),
        "last_deploy_time_seconds": (1_000_000_005, 1_000_000_009),
    }.items():
        by_kind = {it.labels["kind"]: it.value for it in scraped.named(name)}
        assert (by_kind["kill"], by_kind["postgres kill"]) == expected
