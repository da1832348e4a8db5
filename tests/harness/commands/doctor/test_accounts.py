import pytest
from aiohttp import web

from harness.commands import main
from harness.commands.doctor import examine
from harness.config.settings import read_settings
from harness.identities.cache import target_folder
from tests.support.credentials import secrets_in
from tests.support.middlebox import altering
from tests.support.proxy import metric
from tests.support.standin import running_standin

AFTER_SIGN_UP = ["sign-in", "session", "entry", "age", "switch", "opening", "invite", "board", "delete"]
STEPS = ["mailpit", "code", "sign-up", *AFTER_SIGN_UP]


@pytest.fixture(scope="module")
def standin(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("doctor"), "--proof-of-work") as server:
        yield server


async def examined(url, mailpit):
    outcomes = await examine(url, read_settings({"target": url, "mailpit": mailpit}), {}, print, print)
    assert [it.step for it in outcomes if it.step in STEPS] == STEPS
    return {it.step: it for it in outcomes if it.step in STEPS and it.status != "ok"}


def test_it_walks_with_the_same_two_accounts_until_cleanup_deletes_them(standin, capsys):
    target = ["--target", standin.url]
    assert [main(["doctor", *target, "--mailpit", standin.url]) for _ in range(2)] == [0, 0]
    said = " ".join("".join(capsys.readouterr()).split())
    assert "accounts: 2 new, 0 from the cache" in said and "accounts: 0 new, 2 from the cache" in said
    assert all(f"{step} ok" in said for step in STEPS) and "never run" in said
    secrets = secrets_in(target_folder(standin.url))
    assert len(secrets) >= 8 and [it for it in secrets if it in said] == []
    assert metric(standin, "tohe_rooms_open") == 0
    assert main(["cleanup", *target]) == 0
    assert "Accounts deleted: 2; already gone: 0" in capsys.readouterr().out


@pytest.mark.slow
async def test_the_suspected_fault_fails_its_own_step_and_no_other(tmp_path):
    with running_standin(tmp_path, "--defect", "child-admitted") as server:
        wrong = await examined(server.url, server.url)
    assert {name: it.status for name, it in wrong.items()} == {"opening": "fault"}
    assert "sat down with a child" in wrong["opening"].found


async def test_each_step_names_what_differs(standin):
    """One server that is wrong in many ways, since the steps after `session` do not need each other."""

    async def before(request):
        if request.method == "DELETE" and request.path == "/api/account":
            return web.json_response({"deleteAfter": "never"})
        if request.path.endswith("/join") and "X-Tohe-Device-Profile" in request.headers:
            return web.json_response({"code": "room_locked"}, status=403)
        return None

    def rest(path, body):
        if path == "/api/rooms/invites" or (path == "/api/rooms" and isinstance(body, list)):
            body.clear()
        elif path == "/api/rooms/stats":
            body["account"] = []
        elif path == "/api/rooms" and body["entry"] == "own":
            body["entry"] = "named"
        elif path == "/api/auth/login" and "profiles" in body:
            body["activeProfileId"] = body["profiles"][0]["id"]

    with altering(standin.url, rest=rest, before=before) as url:
        wrong = await examined(url, standin.url)
    assert {name: it.found for name, it in wrong.items()} == {
        "sign-in": "a login chose one of five profiles by itself",
        "entry": "a device at an `account` room got 403 room_locked, where 403 account_required was due",
        "age": "a child of 6-8 is not shown its family's room",
        "switch": "a child whose switch is off opened a room to others",
        "invite": "the guest's list lacks the invitation",
        "board": "the account's board has 0 hands for a player, not 1",
        "delete": "a deletion with no step-up was accepted, where 403 step_up_required was due",
    }
    assert all("never run" in it.advice for it in wrong.values())


@pytest.mark.slow
async def test_a_board_that_stays_at_one_hand_is_a_fault(standin):
    def rest(path, body):
        if path == "/api/rooms/stats" and body["account"]:
            body["week"]["hands"] += 1

    with altering(standin.url, rest=rest) as url:
        wrong = await examined(url, standin.url)
    assert [it.found for it in wrong.values()] == ["the account's board has 1 hands for a player, not 2"]


async def test_a_mailpit_that_turns_to_garbage_is_no_fault_of_the_servers(standin):
    def rest(path, _):
        return web.Response(text="<html>") if path.startswith("/api/v1/message") else None

    with altering(standin.url, rest=rest) as mailpit:
        wrong = await examined(standin.url, mailpit)
    assert wrong["code"].status == "unreachable" and "--mailpit" in wrong["code"].advice


def test_a_later_releases_cache_is_exit_2(standin, capsys):
    (folder := target_folder(standin.url)).mkdir(parents=True)
    (folder / "later.json").write_text('{"format": 99}')
    assert main(["doctor", "--target", standin.url]) == 2
    assert "upgrade rooms-harness" in capsys.readouterr().err


def test_what_is_no_mailpit_is_exit_2(standin, capsys):
    assert main(["doctor", "--target", standin.url, "--mailpit", f"{standin.url}/elsewhere"]) == 2
    assert "is not a Mailpit" in capsys.readouterr().err
