"""The shipped scenarios' thresholds on the server's health, in whole runs on virtual time."""

import ast
import math
import random
from xml.etree.ElementTree import fromstring

import pytest
from msgspec.structs import replace

from harness.base.histogram import Histogram
from harness.base.meter import Family, Meter
from harness.commands.scenarios import find_scenario
from harness.formats.folder import RunFolder
from harness.formats.messages import Load, Plan
from harness.formats.server import ServerSample
from harness.judge import CHECKS
from harness.master.blank_summary import blank_summary
from harness.master.clock import Clock
from harness.master.fleet import Envelope
from harness.master.recorder import Recorder
from harness.master.sampling import ReturnWatch
from harness.master.server import Server
from harness.outputs.junit import junit_xml
from harness.outputs.report.pages import report_html, summary_markdown
from harness.scenario import Scenario, Timers
from harness.verdict.load import Demand
from harness.verdict.thresholds import combine, parse_threshold
from tests.support.batches import batch
from tests.support.virtual_run import SteadyUsage

TABLES, TICKS = 5, 60
COUNTS = {
    Family.HANDS: {"finished": 1, "audited": 1},
    Family.ACTIONS: {"accepted": 10},
    Family.CHECKED: dict.fromkeys(CHECKS, 1),
}


def thresholds_of(scenario):
    """Importing a scenario would import Locust, which patches the process."""
    nodes = ast.walk(ast.parse(find_scenario(scenario).read_bytes()))
    return next(ast.literal_eval(it.value) for it in nodes if getattr(it, "arg", None) == "thresholds")


class SetClock(Clock):
    at = 0.0

    def now(self):
        return self.at

    def sleep(self, seconds):
        self.at += seconds


@pytest.fixture
def play(tmp_path):
    """Plays a run in few ticks. `server` and `waits` take the share of it, which goes on past 1."""

    def play(
        seconds=180,
        server=lambda _: {},
        waits=lambda _: {},
        given=(),
        scenario="soak",
        change=lambda *_: None,
    ):
        clock, rng = SetClock(), random.Random(1)
        plan = Plan(
            scenario=Scenario(name=scenario, tables=TABLES, duration=seconds), target="http://localhost:1"
        )
        blank = blank_summary(plan, Server(plan.target, "server", "1", None, Timers(), 20, None, {}), "")
        thresholds = combine(thresholds_of(scenario), map(parse_threshold, given))
        folder = RunFolder.claim(tmp_path / str(len(list(tmp_path.iterdir()))), scenario)
        recorder = Recorder(plan, blank, thresholds, folder, SteadyUsage(), clock)

        def sample():
            share = clock.at / seconds
            rooms = TABLES * (0 < share <= 1)
            usual = ServerSample(
                clock.at / 4, 200, rooms, connections=4 * rooms, db_connections=0, database_up=True
            )
            return None if (own := server(share)) is None else replace(usual, **own)

        watch = ReturnWatch(sample(), thresholds, recorder.server, clock)
        recorder.sample_server = sample
        recorder.start_clock()
        for number in range(1, TICKS + 1):
            clock.at, meter = seconds * number / TICKS, Meter({**COUNTS})
            for _ in range(10):
                for name, wait in (
                    {"act": 0.02, "fanout": 0.02, "join": 0.02} | waits(number / TICKS)
                ).items():
                    meter.time(name, wait * rng.uniform(0.8, 1.2))
            made = batch(meter=meter, load=Load(TABLES), tables={"playing": TABLES})
            change(number / TICKS, made)
            recorder.add(Envelope(0, made), made)
            recorder.note_load(Demand(TABLES, TABLES, False))
            recorder.tick(TABLES)
        recorder.stop_clock()
        clock.sleep(0.1)
        watch.wait(
            sample, rooms_not_left=0, gauges_are_live=False, stopped=lambda: False, notify=lambda _: None
        )
        play.waited_s = clock.at - seconds
        return recorder.summary(complete=True)

    return play


def growing(share):
    return {"rss_mb": 600 + 1100 * share}


def one_in_fifty(operation, seconds):
    calls = iter(range(10**6))
    return lambda _: {operation: seconds} if next(calls) % 50 == 25 else {}


def test_a_healthy_soak_passes_without_a_word_and_shows_the_servers_figures(play):
    summary = play(server=lambda share: {"rss_mb": 200 + share * 1e4 % 300, "heap_mb": 40})
    assert (summary.verdict, summary.warnings) == ("pass", [])
    assert {it.outcome for it in summary.thresholds} == {"pass"}
    assert play.waited_s < 1
    for page in (summary_markdown(summary), report_html(summary, [], [])):
        assert "25% of a core on average" in page and "40 MiB at most" in page and "back where it was" in page


@pytest.mark.parametrize(
    ("figure", "verdict", "run"),
    [
        ("server.memory.growth", "fail", {"seconds": 900, "server": growing}),
        ("server.memory.growth", "pass", {"seconds": 840, "server": growing}),
        (
            "server.memory.growth",
            "pass",
            {"seconds": 3600, "server": lambda it: {"rss_mb": 600 + 1100 * (it > 0.4)}},
        ),
        (
            "server.memory.growth",
            "pass",
            {"seconds": 3600, "server": lambda it: {"rss_mb": 600 + 1100 * (it > 0.93)}},
        ),
        (
            "server.memory.growth",
            "inconclusive",
            {"server": lambda it: {"rss_mb": 200 + 12 * it}, "given": ["server.memory.growth<50MiB/h"]},
        ),
        ("server.memory.growth", "fail", {"server": growing, "given": ["server.memory.growth<1MB/min"]}),
        (
            "server.memory.max",
            "fail",
            {"server": lambda _: {"rss_mb": 600}, "given": ["server.memory.max<0.5GB"]},
        ),
        ("server.cpu.mean", "fail", {"given": ["server.cpu.mean<20%"]}),
        ("server.rooms.leaked", "fail", {"server": lambda it: {"rooms_open": 161 * min(it, 1)}}),
        # The first sample still shows the rooms of an earlier run.
        ("server.rooms.leaked", "fail", {"server": lambda it: {"rooms_open": 50 if it < 0.1 else 30 * it}}),
        ("server.connections.leaked", "fail", {"server": lambda it: {"connections": 20 * (it > 0)}}),
        ("server.db_connections.leaked", "pass", {"server": lambda it: {"db_connections": 3 * (it > 0.5)}}),
        ("server.database.down", "fail", {"server": lambda it: {"database_up": it < 0.5}}),
        ("server.database.down", "pass", {"server": lambda it: {"database_up": not 0.5 < it < 0.66}}),
        ("act.drift", "fail", {"waits": lambda it: {"act": 0.005 + 0.2 * it}}),
        ("act.drift", "fail", {"waits": lambda it: {"act": 0.005 + 0.2 * (it > 0.6)}}),
        ("act.drift", "pass", {"waits": lambda it: {"act": 0.005 + 0.2 * (it > 0.87)}}),
        ("rest.p95", "fail", {"waits": lambda _: {"join": 3}}),
        ("act.p99", "fail", {"waits": one_in_fifty("act", 5)}),
        ("fanout.p", "fail", {"waits": lambda _: {"fanout": 2}}),
    ],
)
def test_each_fault_fails_or_warns_by_its_figure_alone(play, figure, verdict, run):
    summary = play(**run)
    assert summary.verdict == verdict
    assert summary.reasons or summary.warnings
    assert all(figure in it for it in (*summary.reasons, *summary.warnings))
    assert bool(fromstring(junit_xml(summary)).findall(".//failure")) == (verdict == "fail")


@pytest.mark.parametrize(("figure", "operation"), [("rest_calm.p95", "join"), ("fanout_calm.p99", "fanout")])
def test_release_judges_slow_calls_and_views_but_not_around_a_deploy(play, figure, operation):
    def broken(around_deploy):
        summary = play(
            scenario="release",
            waits=lambda share: {operation: 3} if share > 0.7 else {},
            change=lambda share, made: setattr(made, "around_deploy", around_deploy and share > 0.7),
        )
        return [it.threshold for it in summary.thresholds if it.outcome == "fail"]

    assert (broken(around_deploy=False), broken(around_deploy=True)) == ([f"{figure}<1s"], [])


def test_round_trips_that_grow_only_by_our_own_pauses_fail_nothing(play):
    def pause(share, made):
        if share > 0.5:
            for name, times in made.meter.latencies.items():
                made.meter.paused[name], made.meter.paused_net[name] = times, Histogram()
                made.meter.paused_net[name].record(0.02, times.count)

    summary = play(
        waits=lambda it: dict.fromkeys(("act", "fanout", "join"), 2) if it > 0.5 else {}, change=pause
    )
    outcomes = {it.threshold: it.outcome for it in summary.thresholds}
    assert (summary.verdict, outcomes["act.drift<50ms"], outcomes["rest.p95<1s"]) == (
        "inconclusive",
        "pass",
        "inconclusive",
    )


@pytest.mark.parametrize(
    "server",
    [lambda _: None, lambda it: {} if it < 0.45 else None, lambda it: {} if it < 0.9 else None],
    ids=["never", "at first", "until near the end"],
)
def test_with_no_data_a_scenarios_threshold_warns_and_the_users_is_inconclusive(play, server):
    own = play(server=server)
    assert own.verdict == "pass"
    assert any("server.memory.growth" in it and "the server was not sampled" in it for it in own.warnings)
    assert not [it for it in own.thresholds if it.threshold.startswith("server.") and it.outcome == "pass"]
    for given in ("server.memory.max<1GB", "server.rooms.leaked<1"):
        assert play(server=server, given=[given]).verdict == "inconclusive"


def test_a_gap_in_the_samples_is_shown_and_leaves_a_leak_to_be_judged(play):
    given = ["server.memory.max<1GB", "server.rooms.leaked<1"]
    summary = play(server=lambda it: None if 0.5 < it <= 0.7 else {}, given=given)
    assert summary.reasons == [
        "threshold server.memory.max<1GB cannot be judged: the server was not sampled for 36 s in a row"
    ]
    assert "for 36 s in a row, which these figures leave out" in summary_markdown(summary)
    assert play(server=lambda it: None if round(it * TICKS) % 4 == 2 else {}, given=given).verdict == "pass"


def test_other_peoples_rooms_are_named_as_a_cause_and_can_be_allowed_for(play):
    def shared(share):
        return {"rooms_open": 2 + TABLES * (0.1 < share <= 1) + (share > 0.5)}

    assert "was 1 (there were 2 before the run; those that other people" in play(server=shared).reasons[0]
    assert play(server=shared, given=["server.rooms.leaked<5"]).verdict == "pass"


def test_a_gauge_that_is_30_s_old_is_waited_for_and_hides_no_leak(play):
    late = play(server=lambda it: {"rooms_open": TABLES * (0 < it < 1 + 30 / 180)})
    assert (late.verdict, late.server.rooms.leaked, math.floor(play.waited_s)) == ("pass", 0, 30)
    # This run is over before the gauge has moved at all.
    short = play(seconds=10, server=lambda it: {"rooms_open": 3 * (it > 2.9)})
    assert (short.verdict, short.server.rooms.leaked) == ("fail", 3)


def test_a_database_that_is_reported_down_after_a_deploy_is_excused_while_the_gauge_is_old(play):
    def down_s(until, restart=False):
        server = play(
            server=lambda it: {
                "database_up": not 0.5 <= it <= until,
                "cpu_s": it - restart * (it >= 0.5) / 2,
            },
            change=lambda share, made: setattr(made, "around_deploy", share == 0.5),
        ).server
        return server.database_down_s, server.database_down_excused_s

    assert (down_s(until=0.67), down_s(until=1)) == ((0, 33), (57, 36))
    assert down_s(until=0.67, restart=True) == (30, 3)
