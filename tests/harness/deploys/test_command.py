"""The command and manual drivers, and what `perform` accepts as proof."""

import errno
from contextlib import ExitStack

import psutil
import pytest

from harness.deploys import watch
from harness.deploys.choose import choose_driver, choose_drivers
from harness.deploys.kinds import Kind
from tests.support.deploys import deploy, deploying_owner, eventually, has_ended, outage, steered_server

FREEZE = ("command.freeze:touch frozen", "command.thaw:rm frozen")


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with steered_server(tmp_path) as url:
        yield url


@pytest.fixture
def driver():
    with ExitStack() as drivers:

        def make(*specs, notify=print):
            made = choose_driver(specs, stand_in=None, notify=notify)
            drivers.callback(made.close)
            return made

        yield make


@pytest.mark.parametrize("how", ["down", "502"])
def test_a_restart_is_seen_with_both_versions(url, driver, tmp_path, how):
    calls = []
    outcome = deploy(
        driver(f"command:echo $ROOMS_DEPLOY_KIND > v2; {outage(how)}"),
        Kind.KILL,
        url,
        before_strike=lambda: calls.append(("before", (tmp_path / "v2").exists())),
    )
    assert (outcome.happened, bool(outcome.up_at), outcome.problem) == (True, True, None)
    assert (outcome.version_before, outcome.version_after, outcome.exit) == ("1", "2", "unknown")
    assert (outcome.ended_in_kill, outcome.stop_s, outcome.failed_output) == (None, None, None)
    assert outcome.began <= outcome.down_at < outcome.up_at
    assert calls == [("before", False)]
    assert (tmp_path / "v2").read_text() == "kill\n"


@pytest.mark.parametrize("command", ["touch v2", f"(sleep 0.2; {outage('down')}) &"])
def test_seamless_and_late_restarts_are_seen(url, driver, command):
    outcome = deploy(driver(f"command:{command}"), Kind.GRACEFUL, url, timeout_s=2)
    assert (outcome.happened, bool(outcome.up_at), outcome.problem) == (True, True, None)


def test_a_dying_server_that_still_accepts_is_not_taken_for_the_new_one(url, driver):
    command = f"touch reborn; (sleep 0.5; touch v2; {outage('down')}) &"
    assert deploy(driver(f"command:{command}"), Kind.GRACEFUL, url).version_after == "2"


@pytest.mark.parametrize("kind", [Kind.GRACEFUL, Kind.FREEZE])
def test_a_command_that_does_nothing_is_no_deploy(url, driver, kind):
    idle = driver("command:true", "command.freeze:true", "command.thaw:true")
    outcome = deploy(idle, kind, url, timeout_s=1, hold_s=5)
    assert (outcome.happened, bool(outcome.up_at), outcome.down_at) == (False, False, None)
    assert "never stopped answering" in outcome.problem


def test_a_failing_command_gives_its_code_and_last_line(url, driver):
    outcome = deploy(driver("command:echo one; printf 'no\\033 such image' >&2; exit 3"), Kind.KILL, url)
    assert not outcome.happened
    assert outcome.problem == r"the kill command failed (exit code 3): no\x1b such image"
    assert outcome.failed_output == b"one\nno\033 such image"


def test_a_server_that_a_failing_command_leaves_down_is_not_waited_for(url, driver):
    outcome = deploy(driver("command:touch down; exit 1"), Kind.KILL, url, timeout_s=600)
    assert outcome.problem == f"the kill command failed (exit code 1): no output; {url} is left down"
    assert (outcome.happened, outcome.failed_output) == (True, b"")


def test_a_command_that_hangs_is_ended(url, driver, tmp_path):
    outcome = deploy(driver("command:echo $$ > pid; echo begun; sleep 600"), Kind.KILL, url, timeout_s=1)
    assert "did not end within 1 s" in outcome.problem
    assert outcome.failed_output == b"begun\n"
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_server_that_stays_down_is_not_struck_again(url, driver):
    stopper = driver("command:touch down")
    outcome = deploy(stopper, Kind.KILL, url, timeout_s=1)
    assert (outcome.happened, bool(outcome.up_at), outcome.version_after) == (True, False, None)
    assert "did not come back" in outcome.problem
    again = deploy(stopper, Kind.KILL, url)
    assert again.began is None
    assert again.problem.startswith("before the deploy")


def test_a_kind_that_the_driver_lacks_is_a_problem(url, driver):
    assert "cannot do a freeze" in deploy(driver("manual"), Kind.FREEZE, url).problem


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_deploy_with_no_socket_for_its_polls_gives_up_and_says_why(
    url, driver, tmp_path, monkeypatch, when
):
    class ShortLink(watch.Link):
        def get(self, *arguments):
            if when == "before" or (tmp_path / "short").exists():
                raise OSError(errno.EMFILE, "")
            return super().get(*arguments)

    monkeypatch.setattr(watch, "Link", ShortLink)
    monkeypatch.setattr(watch, "LONGEST_SHORTAGE_S", 0.1)
    command = outage("down").replace("rm down", "touch short; rm down")
    outcome = deploy(driver(f"command:{command}"), Kind.KILL, url)
    assert "this machine had no socket left" in outcome.problem and outcome.happened == (when == "after")


def test_a_server_that_may_be_left_frozen_is_a_warning(url):
    notices, warnings = [], []
    specs = ("command.freeze:true", "command.thaw:false")
    (made,) = choose_drivers(specs, notify=notices.append, warn=warnings.append).values()
    made.prepare(Kind.FREEZE, 0, 60).strike()
    made.close()
    assert not notices and ["may still be frozen" in it for it in warnings] == [True]


def test_freeze_and_thaw(url, driver):
    outcome = deploy(driver(*FREEZE), Kind.FREEZE, url, hold_s=0.5)
    assert (outcome.happened, bool(outcome.up_at), outcome.problem, outcome.exit) == (
        True,
        True,
        None,
        "frozen",
    )
    assert outcome.up_at - outcome.down_at >= 0.5


def test_close_thaws_after_an_interrupted_deploy(url, driver, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("harness.deploys.perform._Deploy._hold", interrupt)
    freezer = driver(*FREEZE)
    with pytest.raises(KeyboardInterrupt):
        deploy(freezer, Kind.FREEZE, url)
    assert (tmp_path / "frozen").exists()
    freezer.close()
    assert not (tmp_path / "frozen").exists()


def test_nothing_is_struck_once_the_driver_is_closed(url, driver, tmp_path):
    late = driver("command:touch ran")
    assert deploy(late, Kind.KILL, url, before_strike=late.close).problem == "the run is ending"
    assert not (tmp_path / "ran").exists()


def test_manual_asks_and_waits(url, driver, tmp_path):
    asked = []

    def person(request):
        asked.append(request)
        (tmp_path / "v2").touch()

    assert deploy(driver("manual", notify=person), Kind.GRACEFUL, url).up_at
    assert asked == ["Restart the server now, in the usual way. Waiting up to 60 s."]


@pytest.mark.parametrize("gevent", [False, True])
def test_after_kill_9_a_freeze_under_way_finishes_and_is_thawed(url, tmp_path, gevent):
    freeze = "command.freeze:touch begun; until [ -e go ]; do sleep 0.02; done; echo done; touch frozen"
    with deploying_owner(url, "freeze", freeze, "command.thaw:mv frozen thawed", gevent=gevent) as process:
        eventually((tmp_path / "begun").exists)
        children = psutil.Process(process.pid).children()
    (tmp_path / "go").touch()
    eventually((tmp_path / "thawed").exists)
    assert len(children) == 2
    eventually(lambda: all(map(has_ended, children)))
