"""What goes wrong on our side is never reported as the server's fault."""

import resource

import pytest

from botclients.signalr import KERNEL_TELLS_ARRIVALS
from tests.support.cli import locustfile, run, running, wait_for
from tests.support.middlebox import altering
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow


def member(cli, module):
    return next(process for process in cli.family() if module in process.cmdline())


def test_one_pause_of_the_engine_fails_no_threshold(tmp_path):
    with running_standin(tmp_path, "--delay", 100) as standin:
        flags = ("--target", standin.url, "--tables", 4, "--duration", 12, "--think", "0-0.01")
        limits = ("--threshold", "act.max<1s", "--threshold", "act.p90<1s", "--threshold", "fanout.p50<50ms")
        with running(tmp_path, "steady", *flags, *limits) as cli:
            cli.await_play()
            engine, ticks = member(cli, "harness.engine"), len(cli.ticks())
            engine.suspend()
            try:
                wait_for(lambda: len(cli.ticks()) >= ticks + 3)
            finally:
                engine.resume()
            done = cli.finish()
    summary, own = done.summary, done.summary["generator"]
    assert (summary["violations"], summary["tables"]["stalled_s"]) == ({}, 0), done
    assert own["longest_pause_s"] > 1.5 and own["timed_by_kernel"] is KERNEL_TELLS_ARRIVALS
    outcomes = {it["threshold"]: it["outcome"] for it in summary["thresholds"]}
    if KERNEL_TELLS_ARRIVALS:
        assert summary["latency_ms"]["act"]["max"] < 1000 < own["own_delay_ms"]["max"]
        assert (outcomes["act.p90<1s"], outcomes["fanout.p50<50ms"]) == ("pass", "fail")
    # The server's next Ack joins an answer that waits for us, which leaves that only an upper bound.
    assert outcomes["act.max<1s"] in ("pass", "inconclusive")


def test_our_own_pacing_of_code_look_ups_is_no_stall(tmp_path):
    kinds = "[TableKind(ways_in={'code': 1})]"
    scenario = locustfile(tmp_path, f"tables=4, duration=5, think=(0.05, 0.1), kinds={kinds}")
    with running_standin(tmp_path, env={"Rooms__CodeLookupsPerMinute": 9}) as standin:
        done = run(tmp_path, scenario, "--target", standin.url, "--threshold", "stalled.share<5%")
    assert (done.code, done.summary["load"]["shortfall"]) == (3, "pacing"), done
    assert done.summary["tables"]["stalled_s"] < 1 and done.summary["duration_s"] < 30


@pytest.mark.parametrize("flags", [(), ("--no-live-checks",)])
@pytest.mark.parametrize(
    "alter",
    [lambda view: view["hand"].append(52), lambda view: view.update(counts=view["counts"][:1])],
    ids=["card 52", "seats beyond counts"],
)
def test_an_impossible_view_is_the_servers_fault_and_crashes_nothing(tmp_path, alter, flags):
    def hub(record):
        if record.get("target") == "View" and record["arguments"][1]["moves"] >= 5:
            alter(record["arguments"][1])

    with running_standin(tmp_path, "--short-timers") as standin, altering(standin.url, hub) as url:
        done = run(tmp_path, "--target", url, "--tables", 1, "--hands", 2, "--strategy", "hard", *flags)
    assert done.code == 1, done
    assert "crash" not in {reason["ground"] for reason in done.summary["typed_reasons"]}, done


@pytest.mark.parametrize("error", ["ValueError", "OSError"])
def test_a_users_strategy_that_raises_is_named_with_its_file_and_line(tmp_path, error):
    (tmp_path / "tactics.py").write_text(f"def broken(view, rng):\n    raise {error}('no idea')\n")
    done = run(tmp_path, "--strategy", "tactics:broken", "--think", "0.01")
    assert (done.code, done.summary["violations"]) == (3, {}), done
    assert f"{error}: no idea at {tmp_path / 'tactics.py'}, line 2" in done.summary["reasons"][0]
    assert "crashed" not in done.stdout


@pytest.mark.parametrize("error", ["ValueError", "OSError"])
def test_an_exception_while_a_seat_comes_in_is_a_crash_of_the_harness(tmp_path, error):
    # An engine imports a strategy's module, which gives a way to break the harness from inside.
    (tmp_path / "tactics.py").write_text(
        "from botclients.rooms import RoomsHub\n"
        "from botclients.tienlen.strategies import easy\n"
        f"def enter(*_): raise {error}('our own bug')\n"
        "RoomsHub.enter = enter\n"
    )
    done = run(tmp_path, "--strategy", "tactics:easy")
    assert (done.code, done.summary["violations"]) == (4, {}), done
    assert "our own bug" in (done.out / "logs" / "crash.log").read_text()


def test_a_full_disk_under_the_embedded_stand_in_is_no_fault_of_a_server(tmp_path):
    with running(tmp_path, "steady", "--tables", 3, "--think", "0.02") as cli:
        cli.await_play()
        member(cli, "harness.standin").rlimit(resource.RLIMIT_FSIZE, (1, 1))
        done = cli.finish()
    assert (done.code, done.summary["violations"]) == (3, {}), done
    assert "disk" in done.summary["reasons"][0]
