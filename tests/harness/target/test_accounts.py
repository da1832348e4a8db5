import socket
from contextlib import ExitStack
from dataclasses import replace

import pytest
from aiohttp import web

from harness.base.errors import CannotStart
from harness.commands import main
from harness.config.settings import read_settings
from harness.master.run import plan_for
from harness.master.server import check_intent, open_server
from harness.scenario import Scenario
from harness.target.accounts import usable_mailpit
from harness.target.probe import ServerInfo
from tests.support.middlebox import altering
from tests.support.standin import running_standin

PLATFORM = ServerInfo("1", False, None)
USES, NEEDS = Scenario(name="uses", families=1), Scenario(name="needs", families=1, needs_accounts=True)


@pytest.fixture(scope="module")
def standin(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("standin")) as server:
        yield server


@pytest.fixture(scope="module")
def platform(standin):
    """The stand-in, but for saying that it is one."""
    with altering(standin.url, rest=lambda _, body: body.update(standIn=None)) as url:
        yield url


def mailpit_of(scenario, **flags):
    settings = read_settings(flags)
    with ExitStack() as held:
        return plan_for(scenario, settings, open_server(scenario, settings, None, held, print)).mailpit


def test_accounts_are_used_on_a_stand_in_or_with_the_flag(standin, platform):
    assert mailpit_of(USES, target=standin.url) == standin.url
    assert mailpit_of(USES, target=platform, mailpit=standin.url) == standin.url
    assert mailpit_of(USES, target=platform) is None
    assert mailpit_of(Scenario(name="devices"), target=standin.url) is None
    with pytest.raises(
        CannotStart, match=r"^needs needs accounts, but no Mailpit .* add --mailpit localhost:4760"
    ):
        mailpit_of(NEEDS, target=platform)
    with pytest.raises(CannotStart, match=r"^--mailpit asks for accounts, but .* is not a Mailpit"):
        mailpit_of(USES, target=platform, mailpit=f"{standin.url}/elsewhere")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"registration": "closed"}, "registration .* is closed"),
        ({"registration": "invite"}, "by invitation only"),
        ({"email": False}, "sends no e-mail"),
        ({"password_sign_in": False}, "password switched off"),
    ],
)
def test_a_server_that_makes_no_accounts_is_named(standin, config, cause):
    with pytest.raises(CannotStart, match=cause):
        usable_mailpit(standin.url, replace(PLATFORM, **config), standin.url, None)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status": 302, "headers": {"Location": "/followed"}}, "redirects are not followed"),
        ({"status": 401}, "asks for a sign-in"),
        ({"text": "<html>"}, "no list of messages"),
    ],
)
def test_what_answers_in_place_of_a_mailpit_is_named(standin, answer, cause):
    asked = []

    async def before(request):
        asked.append(request.path)
        return web.Response(**answer)

    with altering(standin.url, before=before) as url, pytest.raises(CannotStart, match=cause):
        usable_mailpit(standin.url, PLATFORM, url, None)
    assert asked == ["/api/v1/search"]


def test_a_mailpit_that_is_not_running_is_named(standin):
    with socket.socket() as not_listening, pytest.raises(CannotStart, match="no Mailpit answers: nothing is"):
        not_listening.bind(("127.0.0.1", 0))
        usable_mailpit(standin.url, PLATFORM, f"http://127.0.0.1:{not_listening.getsockname()[1]}", None)


@pytest.mark.parametrize(
    "typed", ["4760", " LOCALHOST:4760/ ", "localhost:4760/view/abc", "localhost:4760/api/v1/messages"]
)
def test_an_address_as_it_is_pasted_is_read_and_repeated(typed):
    settings = read_settings({"target": "localhost:4720", "mailpit": typed})
    assert settings.mailpit == "http://localhost:4760"
    assert settings.repro_flags() == ["--target", "localhost:4720", "--mailpit", typed]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"mailpit": "4760"}, "--mailpit needs --target"),
        ({"target": "4720", "mailpit": "smtp://localhost:1025"}, "not an address such as localhost:4760"),
        ({"target": "4720", "mailpit": "me:hunter2@localhost:4760"}, "must not hold a user name"),
    ],
)
def test_a_bad_address_is_named(flags, cause):
    with pytest.raises(CannotStart, match=cause) as raised:
        read_settings(flags)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("command", ["explore", "doctor"])
def test_a_remote_mailpit_is_refused_before_anything_is_sent(command, standin, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a name was looked up"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was made"))
    assert main([command, "--target", standin.url, "--mailpit", "mail.invalid"]) == 2
    assert "--mailpit: mail.invalid is not this machine" in capsys.readouterr().err
    with pytest.raises(CannotStart, match="--allow-remote"):  # A run and `repro` begin with this.
        check_intent(USES, read_settings({"target": standin.url, "mailpit": "mail.invalid"}))


@pytest.mark.parametrize("typed", ["search", "search/search"])
def test_a_host_is_never_taken_for_one_of_mailpits_pages(typed):
    assert read_settings({"target": "4720", "mailpit": typed}).mailpit == "http://search"
