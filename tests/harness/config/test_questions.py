"""An ambiguous value is accepted with a warning, and the advice for a refused one gives what was meant."""

import re

import pytest

from harness.base.errors import CannotStart
from harness.base.parsing import nearest
from harness.config.overlay import apply_settings, warnings_about
from harness.config.settings import read_settings
from harness.scenario import Scenario, Timers
from harness.verdict.thresholds import parse_threshold


@pytest.mark.parametrize(
    ("text", "figure", "limit", "words"),
    [
        ("act.p0.95<5s", "act.p0.95", 5, "fastest 0.95% of the calls: did you mean act.p95?"),
        ("act.p(0.999)<5s", "act.p0.999", 5, "did you mean act.p99.9?"),
        ("act.p0.5<5s", "act.p0.5", 5, "did you mean act.p50?"),
        ("act.p1<5s", "act.p1", 5, "did you mean act.max?"),
        ("stalled.share<1", "stalled.share", 1, "1 was read as 100%: for 1 in a hundred, write 1%"),
        ("refused.share<0.5", "refused.share", 0.5, "0.5 was read as 50%"),
        ("actions.rate>5.000", "actions.rate", 5, "5.000 was read as 5, with a decimal point: for 5000"),
        ("act.p99<1.000ms", "act.p99", 0.001, "1.000 was read as 1,"),
        ("in_doubt.count<1.500", "in_doubt.count", 1.5, "1.500 was read as 1.5,"),
        ("server.memory.max<1.024MiB", "server.memory.max", 1.024, "for 1024"),
        ("act.p99<250m", "act.p99", 15_000, "read in minutes: for milliseconds, write 250ms"),
        ("recovery.max<500m", "recovery.max", 30_000, "read in minutes"),
        ("act.p99<250s", "act.p99", 250, "longer than any call"),
        ("refused.rate<0.01", "refused.rate", 0.01, "use refused.share"),
        ("in_doubt.count<5/s", "in_doubt.count", 5, "5 in all"),
        ("reconnects.failed<0.01", "reconnects.failed", 0.01, "as a count, and not as a share"),
        ("server.cpu.max<1.500%", "server.cpu.max", 0.015, "for 1500"),
        ("hands_resumed.share>0.99%", "hands_resumed.share", 0.0099, "as 0.99%: did you mean 99%?"),
        ("hands_resumed.share>=1%", "hands_resumed.share", 0.01, "did you mean 100%?"),
        ("stalled.share<=100%", "stalled.share", 1, "never fail"),
        ("stalled.share<100%", "stalled.share", 1, "only at 100%"),
        ("actions.rate>=0", "actions.rate", 0, "never fail"),
        ("hands_resumed.share>=0%", "hands_resumed.share", 0, "never fail"),
        ("act.p99>0ms", "act.p99", 0, "never fail"),
        ("in_doubt.count<0", "in_doubt.count", 0, "never hold"),
        ("hands_resumed.share>1", "hands_resumed.share", 1, "never hold"),
        ("act.p99>250ms", "act.p99", 0.25, "passes only with act.p99 above 250 ms"),
        ("actions.rate<100", "actions.rate", 100, "passes only with actions.rate below 100"),
    ],
)
def test_an_ambiguous_threshold_is_read_as_ever_and_questioned(text, figure, limit, words):
    (threshold,) = (settings := read_settings({"threshold": [text]})).thresholds
    assert (threshold.figure, threshold.limit) == (figure, pytest.approx(limit))
    (warning,) = settings.warnings
    assert warning.startswith(f"threshold {threshold.text}: ")
    assert words in warning
    assert warnings_about(Scenario(name="mine", thresholds=[text]), read_settings({})) == [warning]


@pytest.mark.parametrize(
    ("text", "figure", "limit"),
    [
        ("act.avg<1s", "act.mean", 1),
        ("act.med<1s", "act.p50", 1),
        ("act.median<1s", "act.p50", 1),
        ("act.p(95)<0.125s", "act.p95", 0.125),
        ("act.95%<1500us", "act.p95", 0.0015),
        ("act.p(100)<1m30s", "act.max", 90),
        ("act.p99.999<1s", "act.p99.999", 1),
        ("server.cpu.avg<80%", "server.cpu.mean", 0.8),
        ("actions.rate>300/min", "actions.rate", 5),
        ("refused.rate<0.5/s", "refused.rate", 0.5),
        ("stalled.share<0.01", "stalled.share", 0.01),
        ("hands_resumed.share>=1", "hands_resumed.share", 1),
        ("recovery.max<2m", "recovery.max", 120),
        ("in_doubt.count<=0", "in_doubt.count", 0),
        ("act.drift<0s", "act.drift", 0),
    ],
)
def test_a_clear_threshold_is_not_questioned_in_any_tools_spelling(text, figure, limit):
    threshold = parse_threshold(text)
    assert (threshold.figure, threshold.limit, threshold.warnings) == (figure, pytest.approx(limit), ())


def test_a_scenarios_threshold_is_questioned_only_as_written_and_if_it_counts():
    scenario = Scenario(name="mine", thresholds=["stalled.share<1", "act.p95<250125us"])
    settings = read_settings({"threshold": ["stalled.share<1%"], "network": "delay=10ms"})
    assert warnings_about(scenario, settings) == []


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("act.min", "choose from act.p50"),
        ("act.p0", "choose from act.p50"),
        ("act.p150", "choose from act.p50"),
        ("act.p999", "did you mean act.p99.9?"),
        ("act.p(99,9)", "did you mean act.p99.9?"),
        ("act.p.95", "did you mean act.p95?"),
        ("act_p95", "did you mean act.p95?"),
        ("actions.p75", "did you mean act.p75?"),
        ("acct.avg", "did you mean act.mean?"),
        ("p(95)", "as in act.p95"),
        ("recovery.p95", "choose from recovery.max"),
        ("cpu.max", "did you mean server.cpu.max?"),
        ("http_req_duration.p(95)", "rest.p95"),
        ("http_req_failed.rate", "refused.share"),
        ("fail_ratio", "refused.share"),
        ("total_rps", "actions.rate"),
    ],
)
def test_an_unknown_figure_is_told_ours(typed, advice):
    with pytest.raises(CannotStart, match=re.escape(advice)):
        parse_threshold(f"{typed}<1s")


@pytest.mark.parametrize(
    ("flag", "typed", "field", "value", "words"),
    [
        ("duration", "1.500", "duration", 1.5, "for 1500"),
        ("duration", "1m30m", "duration", 1860, "one unit twice"),
        ("duration", "90000", "duration", 90_000, "read in seconds"),
        ("ramp", "500m", "ramp", 30_000, "read in minutes"),
        ("recovery-deadline", "5000", "recovery_deadline", 5000, "write 5000ms"),
        ("think", "20ms-50", "think", (0.02, 50), "write 50ms"),
        ("arrivals", "1.000/min", "arrivals", 1 / 60, "for 1000"),
        ("audit", "1", "audit", 1, "read as 100%"),
        ("tables", "0,500", "tables", 500, "whole number 500"),
        ("think", "1-1500ms", "think", (0.001, 1.5), "from 1ms: for seconds, write 1s-1500ms"),
        ("timer", ["poll=200"], "timers", {"poll": 200}, "write 200ms"),
        ("timer", ["idle=30"], "timers", {"idle": 30}, "read in seconds"),
        ("timer", ["grace=1s", "grace=2s"], "timers", {"grace": 2}, "only the last counts: 2 s"),
        ("bind", "", "bind", "127.0.0.1", "is empty, so it was read as 127.0.0.1"),
    ],
)
def test_an_ambiguous_flag_is_read_as_ever_and_questioned(flag, typed, field, value, words):
    settings = read_settings({flag: typed})
    (warning,) = settings.warnings
    assert (getattr(settings, field), warning.startswith(f"--{flag}"), words in warning) == (
        value,
        True,
        True,
    )


def test_usual_values_are_not_questioned():
    typed = {"duration": "3600", "ramp": "10m", "think": "1-2", "audit": "0.5", "tables": "1,000"}
    assert read_settings(typed | {"timer": ["grace=10", "grace=10s", "idle=30m"]}).warnings == ()


@pytest.mark.parametrize(
    ("flag", "typed", "advised", "meant"),
    [
        ("threshold", "act.p99<1,000ms", "1000ms", 1),
        ("threshold", "act.p99<1,000", "1000ms", 1),
        ("threshold", "act.p99<1 000 ms", "1000 ms", 1),
        ("threshold", "act.p99<1.000,5ms", "1000.5ms", 1.0005),
        ("threshold", "act.p99<0,250s", "0.250s", 0.25),
        ("threshold", "act.p99<1,500ms", "1500ms", 1.5),
        ("threshold", "act.p99<1,500s", "1.5s", 1.5),
        ("threshold", "actions.rate>5,000", "5000", 5000),
        ("threshold", "stalled.share<5", "5%", 0.05),
        ("threshold", "stalled.share<0,5%", "0.5%", 0.005),
        ("threshold", "server.memory.growth<1,5MiB/h", "1.5mib/h", 1.5),
        ("duration", "1,000ms", "1000ms", 1),
        ("duration", "1h30", "1h30m", 5400),
        ("duration", "1:30:00", "1h30m00s", 5400),
        ("think", "0,6-1,5s", "0.6-1.5s", (0.6, 1.5)),
        ("think", "500-1,000ms", "500-1000ms", (0.5, 1)),
        ("think", "1,2", "1-2", (1, 2)),
        ("think", "500m", "500ms", (0.5, 0.5)),
        ("think", "200-500", "200-500ms", (0.2, 0.5)),
        ("tables", "2.000", "2000", 2000),
        ("arrivals", "1,5", "1.5", 1.5),
        ("audit", "25", "25%", 0.25),
    ],
)
def test_advice_that_is_followed_gives_what_was_meant(flag, typed, advised, meant):
    with pytest.raises(CannotStart, match=rf" {re.escape(advised)}(,| if|$)"):
        read_settings({flag: typed})
    figure = re.match(r"(.*[<>])?", typed)[0]
    settings = read_settings({flag: figure + advised})
    read = settings.thresholds[0].limit if figure else getattr(settings, flag)
    assert (read, settings.warnings) == (pytest.approx(meant), ())


def test_a_spawn_rate_is_tables_a_second_and_excludes_a_ramp():
    settings = read_settings({"spawn-rate": "2", "tables": "12", "duration": "8s"})
    assert apply_settings(Scenario(name="mine", ramp=1), settings, Timers()).ramp == 6
    with pytest.raises(CannotStart, match="give only one"):
        read_settings({"spawn-rate": "2", "ramp": "1s"})


def test_only_a_slip_of_the_keys_has_a_nearest_name():
    names = ["--seed", "--out", "--timer", "--game", "--tables", "--duration"]
    assert [nearest(it, names) for it in ("--users", "--host", "--run-time", "--name")] == [None] * 4
    assert [nearest(it, names) for it in ("--tabels", "--uot", "--dur")] == [
        "--tables",
        "--out",
        "--duration",
    ]
