"""A pass is a claim about what was done: a run that did less than it says does not pass."""

import asyncio
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

from harness.commands.scenarios import shipped_scenarios
from tests.support.cli import locustfile, run, running, wait_for
from tests.support.middlebox import altering
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow


def grounds(done):
    return {reason["ground"] for reason in done.summary["typed_reasons"]}


def test_a_ramp_that_outlasts_the_run_is_not_the_load_that_was_asked_for(tmp_path):
    done = run(tmp_path, "steady", "--tables", 100, "--ramp", "30m", "--duration", 4, "--think", "0.05")
    assert (done.code, done.summary["load"]["shortfall"]) == (3, "ramp"), done
    assert "1 of 100 tables" in done.stdout


def test_a_server_that_opens_a_room_a_second_fails_a_spike(tmp_path):
    next_at = [0.0]

    async def one_room_a_second(request):
        if (request.method, request.path) == ("POST", "/api/rooms"):
            next_at[0] = max(next_at[0], time.monotonic()) + 1
            await asyncio.sleep(next_at[0] - time.monotonic())

    with running_standin(tmp_path) as standin, altering(standin.url, before=one_room_a_second) as url:
        done = run(
            tmp_path, "spike", "--target", url, "--tables", 30, "--duration", 25, "--allow", "no-freeze"
        )
    assert (done.code, done.summary["load"]["shortfall"]) == (1, "server"), done


def freeze_once_playing(tmp_path, name, flags, seconds, ticks=3):
    with running(tmp_path, name, *flags, out=name) as cli:
        cli.await_play()
        wait_for(lambda: len(cli.ticks()) >= ticks)
        standin = next(it for it in cli.family() if "harness.standin" in it.cmdline())
        standin.send_signal(signal.SIGSTOP)
        frozen_at = len(cli.ticks())
        try:
            wait_for(lambda: len(cli.ticks()) >= frozen_at + seconds or cli.process.poll() is not None)
        finally:
            standin.send_signal(signal.SIGCONT)
        return cli.finish()


def test_a_freeze_breaks_a_percentile_once_the_actions_that_it_held_back_are_counted(tmp_path):
    flags = ("--tables", 5, "--duration", 20, "--think", "0.1-0.2", "--allow", "no-freeze")
    done = freeze_once_playing(tmp_path, "soak", flags, seconds=8, ticks=6)
    assert (done.code, grounds(done)) == (1, {"threshold"}), done
    assert (
        done.summary["latency_ms"]["act"]["p95"]
        < 250
        < 5000
        < done.summary["latency_corrected_ms"]["act"]["p95"]
    )


@pytest.mark.timeout(400)
def test_every_shipped_scenario_without_deploys_notices_a_freeze(tmp_path):
    # With these timers no connection times out, which would give the freeze away by itself.
    flags = ("--tables", 2, "--duration", 16, "--timer", "client-timeout=30s", "--timer", "keep-alive=15s")
    flags += ("--think", "0.05-0.1")
    names = shipped_scenarios().keys() - {"deploy", "crash", "dependencies", "reconnect-storm", "release"}
    with ThreadPoolExecutor(4) as pool:
        runs = {name: pool.submit(freeze_once_playing, tmp_path, name, flags, 13) for name in sorted(names)}
    assert [name for name, it in runs.items() if "no-freeze" not in it.result().summary["violations"]] == []
    assert {it.result().code for it in runs.values()} == {1}


def test_a_freeze_between_deploys_is_noticed_too(tmp_path):
    scenario = locustfile(
        tmp_path, "tables=2, duration=16, think=(0.1, 0.2), deploys=[Deploy('kill', at=0.9)]"
    )
    with running(tmp_path, scenario, "--timer", "client-timeout=30s") as cli:
        cli.await_play()
        standin = next(it for it in cli.family() if "harness.standin" in it.cmdline())
        standin.send_signal(signal.SIGSTOP)
        try:
            wait_for(lambda: any(tick["violations"] for tick in cli.ticks()))
        finally:
            standin.send_signal(signal.SIGCONT)
        done = cli.finish()
    assert (done.code, "no-freeze" in done.summary["violations"]) == (1, True), done


def test_a_behaviour_that_the_server_makes_impossible_is_counted_and_is_no_pass(tmp_path):
    def no_stateful_reconnect(path, body):
        if path.endswith("/negotiate"):
            del body["useStatefulReconnect"]

    kinds = "[TableKind(behaviours={'blip': 240})]"
    scenario = locustfile(tmp_path, f"tables=2, duration=3, think=(0.02, 0.05), kinds={kinds}")
    with running_standin(tmp_path) as standin, altering(standin.url, rest=no_stateful_reconnect) as url:
        done = run(tmp_path, scenario, "--target", url)
    assert (done.code, grounds(done)) == (3, {"behaviour"}), done
    blip = done.summary["behaviour_counts"]["blip"]
    assert (blip["done"], blip["drawn"]) == (0, sum(skip["times"] for skip in blip["skipped"]))
    assert "no stateful reconnect" in done.summary["reasons"][0]


def test_allowing_the_checks_that_a_dead_server_breaks_does_not_make_it_pass(tmp_path):
    with running_standin(tmp_path) as standin:
        flags = ("--target", standin.url, "--tables", 2, "--duration", 8, "--think", "0.01")
        flags += ("--recovery-deadline", 2, "--allow", "server-stays-up,connection-kept,recovery")
        with running(tmp_path, "steady", *flags) as cli:
            wait_for(lambda: any(tick["hands"] for tick in cli.ticks()))
            standin.kill()
            done = cli.finish()
    assert (done.code, "tables-lost" in grounds(done)) == (3, True), done


@pytest.mark.parametrize(
    "alter",
    [lambda view: view.update(first=not view["first"]), lambda view: view["counts"].append(0)],
    ids=["a view that makes sense by itself", "a view that does not"],
)
def test_an_allowed_violation_hides_no_other_check_of_its_hand(tmp_path, alter):
    def hub(record):
        if record.get("target") == "View" and record["arguments"][1]["moves"] == 5:
            alter(record["arguments"][1])

    with (
        running_standin(tmp_path, "--defect", "wrong-score", "--short-timers") as standin,
        altering(standin.url, hub) as url,
    ):
        done = run(tmp_path, "--target", url, "--tables", 2, "--hands", 4, "--allow", "referee")
    assert (done.code, done.summary["violations"].keys()) == (1, {"referee", "series-score"}), done
    assert done.summary["violations"]["series-score"] == 4


def test_a_short_client_timeout_excuses_no_disconnect(tmp_path):
    closed = []

    def close_once(record):
        if record.get("target") == "View" and record["arguments"][1]["moves"] == 5 and not closed:
            closed.append(record)
            return [{"type": 7}]
        return None

    with running_standin(tmp_path) as standin, altering(standin.url, close_once) as url:
        done = run(tmp_path, "--target", url, "--hands", 4, "--timer", "client-timeout=15s")
    assert (done.code, done.summary["disconnects"]) == (1, {"server": 1}), done


@pytest.mark.parametrize(
    ("ending", "code", "excuse"),
    [("/history", 3, "unknown-limit"), ("/negotiate", 3, "unknown-limit"), ("/code/", 0, "rate-limit")],
)
def test_a_429_is_excused_only_where_the_contract_has_a_limit(tmp_path, ending, code, excuse):
    refused = []

    async def limit_once(request):
        if ending in request.path and not refused:
            refused.append(request.path)
            return web.Response(status=429)
        return None

    scenario = locustfile(tmp_path, "tables=1, hands=2, think=(0, 0), kinds=[TableKind(ways_in={'code': 1})]")
    with running_standin(tmp_path) as standin, altering(standin.url, before=limit_once) as url:
        done = run(tmp_path, scenario, "--target", url)
    assert (done.code, done.summary["violations"], done.summary["excused"]) == (code, {}, {excuse: 1}), done
    assert ("rate limit" in json.dumps(done.summary["reasons"])) == bool(code)
