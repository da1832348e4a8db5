"""Whole runs with accounts: where they cannot start, what they keep, and what they never show."""

import gzip
import json
import re

import pytest

from harness.scenario import ACCOUNT_CHECKS
from tests.support import cli
from tests.support.middlebox import altering
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow

LIMITED = ("/api/auth/register", "/api/auth/register/confirm", "/api/auth/login", "/api/session/profile")
STRANGER = {"profileId": "stranger", "name": "Bot", "avatar": "🦊", "hands": 1, "firsts": 0, "points": 0}


@pytest.mark.parametrize(
    ("flag", "cause"), [("--no-mailpit", "no Mailpit is known"), ("--registration-closed", "is closed")]
)
def test_families_is_one_line_and_exit_2_where_no_account_can_be_made(tmp_path, flag, cause):
    with running_standin(tmp_path, flag) as server:
        done = cli.run(tmp_path, "families", "--target", server.url, "--deploy", "command:true")
    assert done.code == 2, done
    [line] = done.stderr.splitlines()
    assert "families needs accounts" in line and cause in line


def test_a_run_and_a_search_that_can_do_without_accounts_pass_and_list_their_checks_as_not_met(tmp_path):
    scenario = cli.locustfile(tmp_path, "tables=2, families=1, hands=4, think=(0, 0)")
    with running_standin(tmp_path, "--no-mailpit", "--short-timers") as server:
        done = cli.run(tmp_path, scenario, "--target", server.url)
        explored = cli.rooms_harness("explore", "--target", server.url, "--duration", 10, cwd=tmp_path)
    assert done.code == 0 and set(ACCOUNT_CHECKS) <= set(done.summary["not_met"]), done
    assert explored.code == 0 and f"Not met: {', '.join(ACCOUNT_CHECKS)}" in explored.stdout, explored


def text_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace")


def test_no_output_holds_a_secret_that_the_server_logs_and_the_next_run_signs_nobody_in(tmp_path):
    log, secrets, codes, paths = tmp_path / "api.log", set(), set(), []
    log.touch()

    async def log_it_all(request):
        body, cookie = await request.text(), request.headers.get("Cookie", "")
        sent = json.loads(body or "{}")
        # The short ones are the cookies that walkers make up.
        secrets.update(it for it in (sent.get("password", ""), cookie.partition("=")[2]) if len(it) > 12)
        codes.update(filter(None, [sent.get("code")]))
        paths.append(request.path)
        with log.open("a") as file:
            print(request.path, body, f"Cookie: {cookie}", file=file)

    def wrong_board(path, body):
        if path == "/api/rooms/stats":
            body["account"].append(STRANGER)

    scenario = cli.locustfile(
        tmp_path, "tables=2, families=2, needs_accounts=True, duration=3, think=(0, 0.02)"
    )
    with (
        running_standin(tmp_path) as server,
        altering(server.url, before=log_it_all, rest=wrong_board) as url,
    ):
        flags = [scenario, "--target", url, "--mailpit", server.url, "--server-log", log, "--history", "all"]
        first = cli.run(tmp_path, *flags)
        assert first.code == 1 and "account-board" in first.stdout, first
        assert paths.count("/api/auth/register") == len(codes) == 4
        paths.clear()
        second = cli.run(tmp_path, *flags, "--processes", 2, out="second")
        assert second.code == 1 and "/api/rooms/invites" in paths, second
        assert not set(LIMITED) & set(paths)

    files = [it for run in (first, second) for it in run.out.rglob("*") if it.is_file()]
    assert {"history", "evidence"} <= {it.parent.name for it in files}
    shown = "\n".join([str(first), str(second), *map(text_of, files)])
    assert "Cookie: …" in shown and len(secrets) >= 4 + 20
    assert [it for it in secrets if it in shown] == []
    assert [it for it in codes if re.search(rf"(?<![\w.]){it[:3]} ?{it[3:]}\b", shown)] == []
