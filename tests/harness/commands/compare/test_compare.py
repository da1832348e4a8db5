import json

import pytest

from harness.commands import main
from harness.formats.server import ServerSample
from harness.formats.summary import DeployRecord, Generator, Ground, Reason
from tests.support.timelines import ticks, write_run


@pytest.fixture
def compared(tmp_path, capsys):
    """Takes each run as the arguments of `write_run`; gives the exit code and what was printed."""

    def compare(new, old=None, *flags):
        runs = {"old": {"timeline": ticks(seed=100)} | (old or {}), "new": {"timeline": ticks()} | new}
        paths = [str(write_run(tmp_path / name, **run)) for name, run in runs.items()]
        return main(["compare", *paths, *flags]), capsys.readouterr().out

    return compare


def played(**how):
    return {"timeline": ticks(**how)}


def served(cpu_s_a_second, rss_mb):
    def sample(tick):
        tick.server = ServerSample(tick.at_s % 20 * cpu_s_a_second, rss_mb)  # it restarts at 20 s

    return played(change=sample)


def deployed(downtime_s, recovery_s, *others):
    return {"deploys": [DeployRecord(**KILL, downtime_s=downtime_s, recovery_s=recovery_s), *others]}


def below_the_ceiling(tick):
    tick.tables = {"playing": 3}


def flag_the_slow_seconds(tick):
    tick.around_fault, tick.winding_down = 14 <= tick.at_s <= 17, tick.at_s > 27


KILL = {"kind": "kill", "at_s": 5, "happened": True, "hands_live": 3, "hands_resumed": 3}
SLOW_DATABASE = DeployRecord(**KILL, service="postgres", downtime_s=20, recovery_s=20)
RAMP = {"settings": {"ramp": 5}}
CASES = {
    **{f"like-runs-{seed}": (played(seed=seed), {}, 0, "PASS") for seed in range(5)},
    "slower": (played(ms=26), {}, 1, "act p50 (ms) went from"),
    "slower-within-tolerance": (played(ms=21.5), {}, 0, "PASS"),
    "faster": (played(ms=10), {}, 0, "better"),
    "under-a-millisecond": (played(ms=0.7), played(ms=0.5), 0, "within noise"),
    "fewer-actions": (played(rate=35), {}, 1, "actions a second went from 50.0 to 35.0"),
    "slower-but-too-noisy": (
        played(ms=lambda s: 12 if s % 12 < 5 else 40),
        played(ms=lambda s: 12 if s % 12 < 7 else 40),
        3,
        "to judge act p50",
    ),
    "one-long-stall": (played(ms=lambda s: 900 if s == 9 else 20), {}, 3, "to judge act p99"),
    "slow-only-in-ramp-deploy-and-wind-down": (
        played(ms=lambda s: 900 if s <= 5 or 14 <= s <= 17 or s > 27 else 20, change=flag_the_slow_seconds)
        | RAMP,
        RAMP,
        0,
        "PASS",
    ),
    "more-server-cpu": (served(0.2, 100), served(0.1, 100), 1, "CPU an action (ms) went from 2.00 to 4.00"),
    "more-server-memory": (served(0.1, 150), served(0.1, 100), 1, "memory (MiB) went from 100.0 to 150.0"),
    "one-more-retry": (deployed(1.2, 2.5), deployed(0.9, 0.6), 0, "within noise"),
    "slower-recovery": (deployed(1, 9), deployed(1, 1), 1, "kill deploy: recovery (s) went from"),
    "longer-outage": (deployed(5, 9), deployed(1, 1), 1, "kill deploy: outage (s) went from"),
    "longer-downtime": (deployed(5, 1), deployed(2, 1), 1, "kill deploy: downtime (s) went from"),
    "each-service-apart": (deployed(9, 1, SLOW_DATABASE), deployed(1, 1, SLOW_DATABASE), 1, "1.00 to 9.00"),
    "arrivals": (played(ms=26, change=below_the_ceiling) | {"settings": {"arrivals": 1}}, {}, 1, "act p50"),
    "no-recovery": (deployed(1, None), deployed(1, 1), 1, "to never"),
    "new-violation": ({"violations": {"referee": 1}}, {}, 1, "violations of referee went from 0 to 1"),
    "allowed-violation": ({"violations": {"takeover": 1}, "allowed": ["takeover"]}, {}, 0, "PASS"),
    "old-violation": ({"violations": {"lobby": 3}}, {"violations": {"lobby": 2}}, 0, "NEW failed by itself"),
    "far-more-violations": ({"violations": {"lobby": 90}}, {"violations": {"lobby": 2}}, 1, "from 2 to 90"),
    "unexplained-refusal": ({"unexplained": {"must_beat": 1}}, {}, 1, "unexplained refusals: must_beat"),
    "too-short": (played(seconds=6), {}, 3, "5 s of steady play"),
    "too-few-actions": (played(rate=1), played(rate=1), 3, "to judge act p50"),
    "cut-short": (
        {"doubts": [Reason(Ground.CUT_SHORT, "the run was cut short: Ctrl-C")]},
        {},
        3,
        "NEW: the run was cut short",
    ),
    "killed": ({}, {"complete": False}, 3, "OLD: it did not end"),
    "saturated": (played(ms=60) | {"generator": Generator(saturated=True)}, {}, 3, "saturated"),
    "violation-in-a-short-run": (played(seconds=3) | {"violations": {"referee": 1}}, {}, 1, "FAIL"),
    "other-settings": ({"settings": {"tables": 9}}, {"settings": {"tables": 5}}, 0, "tables (5 in OLD, 9 in"),
}


@pytest.mark.parametrize(("new", "old", "code", "words"), CASES.values(), ids=CASES)
def test_the_verdict(compared, new, old, code, words):
    exit_code, said = compared(new, old)
    assert exit_code == code, said
    assert words in " ".join(said.split())


def test_a_wider_tolerance_passes_more(compared):
    assert compared(played(ms=26), {}, "--tolerance", "50%")[0] == 0


def test_stored_text_stays_text(compared, tmp_path):
    text, markdown = "[red]a|<b>\x1b[2J\n# b", tmp_path / "notes" / "comparison.md"
    new = {"unexplained": {text: 1}, "scenario": text, "settings": {"name": text}}
    _, said = compared(new, {}, "--markdown", str(markdown))
    assert "\x1b" not in said and "[red]a|<b>" in said
    lines = markdown.read_text().splitlines()
    assert [line for line in lines if line.startswith("#")] == ["## FAIL: NEW is worse than OLD"]
    assert {line.replace("\\|", "").count("|") for line in lines if line.startswith("|")} == {7}
    assert not any("<b>" in line for line in lines)


def test_unreadable_input_is_one_line_and_exit_2(tmp_path, capsys):
    good, newer = (write_run(tmp_path / name, ticks()) for name in ("good", "newer"))
    (newer / "summary.json").write_text(json.dumps({"format": 99}))
    assert main(["compare", str(good), str(good / "summary.json")]) == 0
    for arguments, words in (
        ([tmp_path / "nothing"], "holds no run"),
        ([newer], "format 99"),
        ([good, "--tolerance", "ten"], "--tolerance"),
        ([good, "--markdown", tmp_path], "cannot be written"),
    ):
        assert main(["compare", str(good), *map(str, arguments)]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert words in line


@pytest.mark.parametrize(("behaviours", "differ"), [({}, False), ({"blip": 1}, True)])
def test_fields_that_an_older_run_lacks_are_no_difference(compared, behaviours, differ):
    old = {"kinds": [{"behaviours": {}}], "timers": {"grace": 5}}
    new = {"kinds": [{"name": None, "behaviours": behaviours}], "timers": {"grace": 5, "idle": 9}, "only": []}
    assert ("the settings differ" in compared({"settings": new}, {"settings": old})[1]) == differ
