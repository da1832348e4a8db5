"""How a service other than the API is named, and what proves that it was away."""

import time
from contextlib import closing

import pytest

from harness.base.errors import CannotStart
from harness.deploys.choose import choose_drivers, service_of
from harness.deploys.kinds import Kind
from harness.target.probe import probe
from tests.support.deploys import deploy, steered_server


def test_each_service_gets_the_values_that_name_it():
    specs = [
        "command:A=1 restart",
        " Postgres = command.kill:x",
        "proxy=command.kill:x",
        "proxy=command.graceful:y",
    ]
    drivers = choose_drivers(specs, notify=print, wanted={"api", "postgres", "proxy", "redis"})
    assert {service: it.description for service, it in drivers.items()} == {
        "api": "commands for graceful, kill",
        "postgres": "commands for kill",
        "proxy": "commands for graceful, kill",
    }


@pytest.mark.parametrize(
    ("specs", "wanted", "cause"),
    [
        ([], {"postgres", "proxy"}, "--deploy postgres=docker:PROJECT/SERVICE or --deploy proxy=docker"),
        (["docker:tohe/api"], {"postgres", "proxy"}, "does not deploy api, but postgres and proxy"),
        (["hub=docker:tohe/hub"], {"postgres", "proxy"}, "does not deploy hub, but postgres and proxy"),
        (["postgres=manual"], {"api", "postgres"}, "restarts the server: say how"),
        (["docker=tohe/api"], {"api"}, "no deploy driver 'docker=tohe/api'"),
        (["command.kill=./restart now"], {"api"}, "must begin with a driver's name"),
        (["postgres="], {"postgres"}, "driver's name"),
        (["postgres=docker:tohe-uat/postgres"], {"postgres"}, "--allow-remote"),
    ],
)
def test_a_service_that_is_wrongly_named_or_lacks_a_driver_is_refused(specs, wanted, cause):
    with pytest.raises(CannotStart, match=cause):
        choose_drivers(specs, notify=print, wanted=wanted)


@pytest.mark.parametrize("spec", ["command:A=b ./restart", "command.kill:x=1", " Command : a=b", "manual"])
def test_an_equals_sign_after_the_drivers_name_names_no_service(spec):
    assert service_of(spec) == ("api", spec)


@pytest.mark.parametrize("spec", ["postgres=docker:tohe/postgres", "proxy=command.kill:docker kill hub"])
def test_every_services_engine_is_guarded(monkeypatch, spec):
    def refuse(*_):
        raise CannotStart("remote")

    for module in ("choose", "guard"):
        monkeypatch.setattr(f"harness.deploys.{module}.selected_engine", lambda _: None)
        monkeypatch.setattr(f"harness.deploys.{module}.guard_engine", refuse)
    with pytest.raises(CannotStart, match="remote"):
        choose_drivers([spec], notify=print)


def outcome_of(folder, service, kind, *commands, **settings):
    specs = [f"{service}=command.{key}:cd {folder}; {text}" for key, text in commands]
    with steered_server(folder) as url, closing(choose_drivers(specs, notify=pytest.fail)[service]) as driver:
        return deploy(driver, kind, url, service=service, **settings)


@pytest.mark.parametrize(
    ("service", "state", "proof", "problem"),
    [
        ("postgres", "503", "health-failed", None),
        ("postgres", "frozen", "health-silent", None),
        ("postgres", "502", None, "went away itself"),
        ("postgres", "untouched", None, "stayed healthy: does the driver deploy that server's postgres?"),
        ("proxy", "down", "health-failed", None),
        ("proxy", "frozen", "health-silent", None),
        ("proxy", "503", None, "never out of reach"),
        ("proxy", "untouched", None, "stayed healthy"),
    ],
)
def test_only_what_that_services_absence_causes_is_proof(tmp_path, service, state, proof, problem):
    commands = ("freeze", f"touch {state}"), ("thaw", f"rm {state}")
    it = outcome_of(tmp_path, service, Kind.FREEZE, *commands, hold_s=0.8)
    assert (it.happened, it.proof) == (proof is not None, proof)
    assert problem in it.problem if problem else it.problem is None
    # Only then may the tables still show that it happened.
    assert (it.unnoticed_s is not None) == ((service, state) == ("postgres", "untouched"))


def test_a_proxy_that_is_back_at_once_is_not_waited_for_as_a_dying_api_is(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.deploys.perform._DYING_S", 600)
    it = outcome_of(tmp_path, "proxy", Kind.GRACEFUL, ("graceful", "touch reborn"))
    assert (it.proof, it.problem) == ("health-failed", None)
    assert it.down_at <= it.away_until < it.up_at and time.monotonic() - it.up_at < 30


def test_a_restart_command_that_does_nothing_has_no_proof(tmp_path):
    it = outcome_of(tmp_path, "postgres", Kind.KILL, ("kill", "true"), timeout_s=1)
    assert (it.happened, it.unnoticed_s) == (False, None)


def test_the_excuse_does_not_wait_for_a_server_that_may_hang_once_health_is_good(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr("harness.deploys.perform.probe", lambda *it: asked.append(it) or probe(*it))
    it = outcome_of(tmp_path, "postgres", Kind.FREEZE, ("freeze", "touch 503"), ("thaw", "rm 503"))
    assert it.up_at and len(asked) == 1
    assert it.version_before is it.version_after is None
