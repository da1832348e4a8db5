"""A real Prometheus, on the shipped config and rules, scrapes real runs."""

import math
import re
from contextlib import closing
from dataclasses import dataclass

import pytest

from harness.base.meter import Family
from harness.outputs.endpoint import Endpoint
from harness.outputs.metrics import Reading, RunCollector
from tests.support.cli import run, running, wait_for
from tests.support.prometheus import Prometheus, dashboard_queries, fetch, promtool, running_prometheus

pytestmark = pytest.mark.slow


@dataclass
class Watched:
    prometheus: Prometheus
    summary: dict
    exposition: str

    def last(self, label, series):
        found = self.prometheus.by(label, f"last_over_time(rooms_harness_{series}[10m])")
        assert found, series
        return {key: value for key, value in found.items() if value}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deploy")
    flags = ("deploy", "--tables", 6, "--duration", "16s", "--think", "0.1s-0.2s")
    with (
        running_prometheus(folder) as prometheus,
        running(folder, *flags, "--metrics-port", prometheus.ports["cli"]) as harness,
    ):
        log = harness.out / "logs/stand-in.log"
        said = wait_for(lambda: log.exists() and re.search(r"metrics on \S+:(\d+)/", log.read_text()))
        prometheus.move("server", said[1])
        wait_for(lambda: prometheus.value("rooms_harness_deploys_total"))
        exposition = fetch(f"http://127.0.0.1:{prometheus.ports['cli']}/metrics")
        done = harness.finish()
        assert done.code == 0, done
        wait_for(lambda: prometheus.value('up{job="cli"}') == 0)
        yield Watched(prometheus, done.summary, exposition)


def test_every_query_of_every_panel_returns_data(watched):
    def has_data(query):
        # A filter that hides the zeros would hide all of a clean run's violations.
        history = watched.prometheus.history(query.removesuffix(" > 0"))
        return any(math.isfinite(value) for series in history for value in series)

    # The stand-in has no .NET series. tests/dashboards/test_queries.py has those.
    queries = {it for it in dashboard_queries().values() if not re.search("dotnet_|aspnetcore_|npgsql_", it)}
    assert len(queries) > 40
    assert [query for query in queries if not has_data(query)] == []


def test_the_totals_equal_the_summary(watched):
    summary, last = watched.summary, watched.last

    def nonzero(figures):
        return {key: value for key, value in figures.items() if value}

    actions = summary["actions"]
    counts = {name: it["count"] for name, it in summary["latency_ms"].items()}
    assert last("outcome", "actions_total") == nonzero({it: actions[it] for it in ("accepted", "in_doubt")})
    assert last("outcome", "doubts_settled_total") == actions["settled"]
    for cause, codes in actions["refused"].items():
        assert last("code", f'refusal_codes_total{{cause="{cause}"}}') == codes
    assert last("stage", "hands_total") == summary["hands"]
    assert last("kind", "reconnects_total") == nonzero(summary["reconnects"])
    assert last("kind", "disconnects_total") == summary["disconnects"]
    assert last("check", "checks_total") == summary["checked"]
    assert last("check", "violations_total") == summary["violations"]
    assert last(None, "fanout_seconds_count") == {None: counts.pop("fanout")}
    assert last("operation", "round_trip_seconds_count") == nonzero(counts)
    assert last("kind", "deploys_total") == {"graceful": 1, "kill": 1, "freeze": 1}
    for series, figure in (("hands_resumed_total", "hands_resumed"), ("recovery_seconds_sum", "recovery_s")):
        assert last("kind", f"deploy_{series}") == nonzero(
            {it["kind"]: it[figure] for it in summary["deploys"]}
        )


def test_counters_never_fall_and_gauges_end_at_zero(watched):
    counters = {it for it in re.findall(r"(?m)^\w+", watched.exposition) if re.search("_(total|bucket)$", it)}
    assert {watched.prometheus.value(f"resets({name}[10m])") for name in counters} == {0}
    assert watched.prometheus.value("max_over_time(rooms_harness_tables[10m])") >= 6
    assert watched.last("state", "tables") == watched.last("state", "bots") == {}


def test_promtool_finds_nothing_wrong(watched):
    assert "rooms_harness_last_deploy_time_seconds{" in watched.exposition
    assert promtool("check", "metrics", text=watched.exposition) == ""


def test_a_planted_defect_fires_its_alert_and_a_clean_run_none(watched, tmp_path):
    prometheus, broken = watched.prometheus, 'ALERTS{alertname="CheckBroken", alertstate="firing", job="cli"}'
    assert prometheus.history(broken) == []
    with running_prometheus(tmp_path) as prometheus:
        # With another seed both hands may be instant wins, which hide no card.
        flags = ("--defect", "leak-hand", "--hands", 2, "--seed", 1)
        done = run(tmp_path, *flags, "--metrics-port", prometheus.ports["cli"])
        assert done.code == 1, done
        assert wait_for(lambda: prometheus.by("check", broken)) == {"hidden-cards": 1}


def test_markup_and_odd_bytes_in_a_refusal_code_stay_text(watched):
    shown = {
        '<img src=x onerror="alert(1)">': '<img src=x onerror="alert(1)">',
        '"} 1\nrooms_harness_forged 1 # \\': '"} 1\\nrooms_harness_forged 1 # \\',
        "\x00\x1b[31m\u202e\udcff\r": "\\x00\\x1b[31m\\u202e\\udcff\\r",
        "{{ $value }} tiến 🦊": "{{ $value }} tiến 🦊",
    }
    reading, prometheus = Reading(), watched.prometheus
    for code in shown:
        reading.tally.all.count(Family.UNEXPLAINED, code)
    with closing(Endpoint(RunCollector(lambda: reading), "127.0.0.1", prometheus.ports["canary"])):
        found = wait_for(lambda: prometheus.by("code", 'rooms_harness_refusal_codes_total{job="canary"} > 0'))
        promtool("check", "metrics", text=fetch(f"http://127.0.0.1:{prometheus.ports['canary']}/metrics"))
    assert found == dict.fromkeys(shown.values(), 1)
    assert prometheus.value("rooms_harness_forged") is None
