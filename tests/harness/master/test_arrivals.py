"""The master paces arrivals, judges what was turned away, and keeps named kinds apart."""

import pytest

from harness.base.errors import CannotStart
from harness.base.meter import Family, Meter
from harness.config.overlay import apply_settings
from harness.config.scenario_rules import checked
from harness.config.settings import read_settings
from harness.formats.messages import Arrive, Load
from harness.formats.summary import Shortfall
from harness.outputs.metrics import Reading
from harness.scenario import Scenario, Stage, TableKind, Timers
from harness.verdict.thresholds import combine, parse_threshold
from tests.harness.outputs.test_metrics import scrape
from tests.support.virtual_run import VirtualRun

KINDS = [TableKind(name="Friends"), TableKind(name="solo_play")]


def test_the_ramp_and_the_stages_scale_the_rate_and_leave_the_ceiling(tmp_path):
    def few_open(now, engine, batch):
        batch.load = Load(2)

    run = VirtualRun(tmp_path, engines=2, change=few_open, arrivals=4, ramp=2, stages=[Stage(0.5, 0.25)])
    summary = run.play()
    orders = run.fleet.commands(Arrive)
    assert [it.share for at, it in orders] == [0.25 if at >= 5 else min(1, at / 2) for at, _ in orders]
    assert ({it.ceiling for _, it in orders}, run.fleet.targets) == ({10}, [])
    assert [tick.arrivals.rate for tick in run.folder.read_timeline()][2:7] == [4, 4, 4, 1, 1]
    assert (summary.verdict, summary.load.most_open) == ("pass", 4)


@pytest.mark.parametrize(
    ("counts", "thresholds", "verdict", "shortfall"),
    [
        ({"admitted": 93, "turned_away": 7}, [], "pass", None),
        ({"admitted": 92, "turned_away": 8}, [], "inconclusive", Shortfall.CEILING),
        ({"admitted": 80, "turned_away": 20}, ["turned_away.share<25%"], "pass", None),
        ({"admitted": 99, "turned_away": 1}, ["turned_away.count<1"], "fail", None),
        (
            {"admitted": 80, "turned_away_by_us": 20},
            ["turned_away.count<1"],
            "inconclusive",
            Shortfall.PACING,
        ),
    ],
)
def test_what_the_tables_that_were_turned_away_make_of_the_verdict(
    tmp_path, counts, thresholds, verdict, shortfall
):
    def count(now, engine, batch):
        batch.meter.counts[Family.ARRIVALS] = counts if batch.last else {}

    summary = VirtualRun(tmp_path, change=count, duration=1, arrivals=10, thresholds=thresholds).play()
    assert (summary.verdict, summary.load.shortfall) == (verdict, shortfall)
    assert any("turned" in words for words in summary.reasons + summary.warnings)


@pytest.mark.parametrize(("other", "verdict"), [(1, "inconclusive"), (5, "fail")])
def test_a_table_turned_away_while_another_worker_has_room_does_not_fail_the_server(tmp_path, other, verdict):
    def count(now, engine, batch):
        batch.tables = {"opening": other if engine else 5}
        batch.meter.counts[Family.ARRIVALS] = {"admitted": 9, "turned_away": 1} if batch.last else {}

    limit = ["turned_away.count<1"]
    summary = VirtualRun(tmp_path, engines=2, change=count, duration=1, arrivals=10, thresholds=limit).play()
    assert summary.verdict == summary.thresholds[0].outcome == verdict


def test_a_kind_is_held_to_its_own_figures(tmp_path):
    def time(now, engine, batch):
        for name, seconds in (("Friends", 0.01), ("solo_play", 0.4)):
            part = batch.meter.kinds[name] = Meter()
            part.time("act", seconds)
            part.count(Family.HANDS, "finished", name == "Friends")
        batch.meter.kinds["unmet"] = Meter()

    outcomes = {
        "act{kind=Friends}.max<100ms": "pass",
        "act{kind=solo_play}.max<100ms": "fail",
        "act_calm{kind=solo_play}.max<100ms": "fail",
        "hands{kind=Friends}.rate>1": "pass",
        "hands{kind=solo_play}.rate>1": "fail",
        "hands{kind=unmet}.rate<1": "inconclusive",
    }
    kinds = [*KINDS, TableKind(name="unmet")]
    run = VirtualRun(tmp_path, engines=2, change=time, duration=1, kinds=kinds, thresholds=list(outcomes))
    summary = run.play()
    assert {it.threshold: it.outcome for it in summary.thresholds} == outcomes
    hands, scraped = summary.kinds["Friends"].hands, scrape(Reading(summary, run.recorder.tally))
    assert summary.kinds["solo_play"].latency_ms["act"].count == hands > 0
    assert scraped.total("kind_hands_total", kind="Friends") == hands
    assert scraped.total("kind_round_trip_seconds_count", kind="solo_play", operation="act") == hands
    assert sum(it.labels.get("kind") == "unmet" for it in scraped.samples) == 60


def test_a_kind_may_be_typed_loosely_and_replaces_only_its_own_threshold():
    given = parse_threshold(""" ACT{ kind = "Solo-Play" }.p99 < 1s""")
    own = ["act.p99<2s", "act{kind=friends}.p99<3s", "act{kind=solo_play}.p99<4s"]
    assert [it.text for it in combine(own, [given], ["Friends", "solo_play"])] == [
        "act.p99<2s",
        "act{kind=Friends}.p99<3s",
        "act{kind=solo_play}.p99<1s",
    ]


def applied(flags, **fields):
    settings = read_settings(flags, users_checks=True)
    return apply_settings(checked(Scenario(name="s", **fields)), settings, Timers())


def test_the_flags_set_the_rate():
    assert applied({"arrivals": "30 / min"}).arrivals == 0.5
    assert applied({"arrivals": "0"}, arrivals=2).arrivals is None
    assert applied({"tables": "50"}, arrivals=2).arrivals == 2
    evening = {"arrivals": 2, "stay": (1, 4), "tables_flag_holds": True}
    held, both = applied({"tables": "50"}, **evening), applied({"tables": "50", "arrivals": "3"}, **evening)
    assert (held.tables, held.arrivals, held.stay, both.arrivals, both.stay) == (50, None, None, 3, (1, 4))


def test_a_command_with_no_scenario_refuses_a_misspelt_check_as_it_reads_its_flags():
    with pytest.raises(CannotStart, match=r"--allow: .* did you mean turn-timer"):
        read_settings({"allow": ["turn-timr"]})


def test_only_drops_the_thresholds_of_the_kinds_that_it_drops():
    kinds = [TableKind(name="a", behaviours={"blip": 1}), TableKind(name="b")]
    thresholds = ["act{kind=a}.p99<1s", "act{kind=b}.p99<1s"]
    assert applied({"only": ["blip"]}, kinds=kinds, thresholds=thresholds).thresholds == thresholds[:1]


@pytest.mark.parametrize(
    ("flags", "fields", "words"),
    [
        ({"arrivals": "1,5"}, {}, "--arrivals: '1,5' is not a rate"),
        ({"arrivals": "5000"}, {}, "up to 1000 a second"),
        ({}, {"arrivals": float("nan")}, "arrivals must be above 0"),
        ({}, {"stay": (3, 2)}, "stay must be"),
        ({}, {"kinds": [TableKind(name='a"b')]}, "letters, digits"),
        ({}, {"kinds": [TableKind(name="a-b"), TableKind(name="A_B")]}, "must differ"),
        ({}, {"kinds": [TableKind(name=f"k{it}") for it in range(21)]}, "at most 20"),
        ({}, {"kinds": KINDS, "thresholds": ["act{kind=freinds}.p99<1s"]}, "did you mean Friends"),
        ({"threshold": ["act{kind=a}.p99<1s"]}, {}, "the scenario has none"),
        ({"threshold": ["act{friends}.p99<1s"]}, {"kinds": KINDS}, "kind=NAME"),
        ({"threshold": ["outage{kind=friends}.max<1s"]}, {"kinds": KINDS}, "has no outage.max"),
        ({"allow": ["turn-timr"]}, {}, "--allow: .* did you mean turn-timer"),
    ],
)
def test_bad_input_is_named(flags, fields, words):
    with pytest.raises(CannotStart, match=words):
        applied(flags, **fields)
