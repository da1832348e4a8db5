"""The server's lines from the moment of a violation."""

import os

import pytest

from harness.base.errors import CannotStart
from harness.config.settings import read_settings
from harness.formats.story import Story
from harness.master.server_log import MOST_LINES, LogFile, container_lines
from tests.support.reports import evidence


def followed(path, writes, before=b"from before the run\n"):
    """`writes` has what the server writes, by the second."""
    log = LogFile(path)
    path.write_bytes(before)
    for quarter in range(80):
        if (text := writes.get(quarter / 4)) is not None:
            with path.open("ab") as file:
                text(path) if callable(text) else file.write(text)
        log.look(quarter / 4)
    return log


def test_only_the_lines_of_that_moment_are_taken_as_plain_text_and_without_secrets(tmp_path):
    failure = (
        b"\x1b[41mfail\x1b[0m: Hub \xff\r\n\tat Act()\r\n"
        b"GET /hubs/rooms?id=TOKEN&x=1\nCookie: tohe.device=SECRET\nset tohe.device=SECRET; path=/\n"
    )
    log = followed(tmp_path / "log", {10: b"long before\n", 15: failure, 19: b"long after\n"})
    assert log.around(15.25, evidence()).lines == [
        *("fail: Hub \ufffd", "    at Act()"),
        *("GET /hubs/rooms?id=…&x=1", "Cookie: …", "set tohe.device=…; path=/"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        '{"uri":"/hubs/rooms?v=1\\u0026id=SECRET"}',
        '{"Message":"{\\"connectionToken\\":\\"SECRET\\"}"}',
        '{"Message":"{\\"Cookie\\":\\"a=SECRET\\"}"}',
        "{'Authorization': 'Bearer SECRET'}",
        "Cookie\x1b[0m\x1b[K: a=SECRET",
    ],
)
def test_a_secret_is_dropped_however_a_logger_quotes_it(tmp_path, line):
    [shown] = followed(tmp_path / "log", {15: f"{line}\n".encode()}).around(15.25, evidence()).lines
    assert "SECRET" not in shown and "…" in shown


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("set __Host-tohe.session=SECRET; path=/", "set __Host-tohe.session=…; path=/"),
        ('{"email":"a@b.test","password":"SECRET"}', '{"email":"a@b.test","password":"…"}'),
        ("SignUpRequest { Password = SECRET, Name = Bot }", "SignUpRequest { Password = … Name = Bot }"),
        ('{"attemptId":"7","code":"123456"}', '{"attemptId":"7","code":"…"}'),
        ("GET /register/confirm?attempt=7&code=123456", "GET /register/confirm?attempt=7&code=…"),
        ("Sent Mã đăng ký: 123 456 to a@b.test", "Sent Mã đăng ký: … to a@b.test"),
        ("  123 456", "  …"),
        ("GET /api/rooms - 200 512 application/json", "GET /api/rooms - 200 512 application/json"),
        ('{"code":"room_full"}', '{"code":"room_full"}'),
    ],
)
def test_an_accounts_secrets_are_dropped_and_no_more(tmp_path, line, shown):
    assert followed(tmp_path / "log", {15: f"{line}\n".encode()}).around(15.25, evidence()).lines == [shown]


def test_a_violation_that_is_about_an_earlier_move_gets_the_lines_of_that_move(tmp_path):
    log = followed(tmp_path / "log", {2: b"the write failed\n", 19: b"a replay was read\n"})
    for step in range(4000):
        log.look(20 + step / 16)
    assert log.around(269, evidence(story=Story(move_s=-266.75))).lines == ["the write failed"]


def test_the_rest_of_a_line_that_was_begun_earlier_is_left_out(tmp_path):
    log = followed(tmp_path / "log", {10: b"Cookie: a=", 15: b"SECRET\noops\n"})
    assert log.around(15.25, evidence()).lines == ["oops"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("before", ["\ufeff", "\ufeffup\r\n"])
def test_a_log_as_windows_writes_it_gives_the_same_lines(tmp_path, encoding, before):
    writes = {14: "Tiến lên\r\n".encode(encoding), 15.25: "Cookie: SECRET\r\n".encode(encoding)}
    found = followed(tmp_path / "log", writes, before.encode(encoding)).around(15.25, evidence())
    assert (found.lines, found.nearest) == (["Tiến lên", "Cookie: …"], 1)


def test_in_a_busy_log_the_lines_around_the_rooms_id_are_taken(tmp_path):
    noise = b"another room\n" * 2000
    log = followed(tmp_path / "log", {14: noise + b"room r-7 threw\n" + noise, 15: noise})
    found = log.around(15.25, evidence(room="r-7"))
    assert (len(found.lines), found.lines[found.nearest]) == (MOST_LINES, "room r-7 threw")


def test_a_log_that_is_begun_again_is_followed_and_a_silent_one_gives_nothing(tmp_path):
    log = followed(tmp_path / "log", {14: lambda path: path.write_bytes(b"up\n"), 15: b"oops\n"})
    assert log.around(15.25, evidence()).lines == ["up", "oops"]
    silent = followed(tmp_path / "silent", {})
    assert (silent.around(15.25, evidence()), silent.grew, log.grew) == (None, False, True)


def test_a_containers_lines_are_found_by_dockers_times_and_only_once(tmp_path):
    lines = [f"2026-01-01T10:00:{second:02}.123456789Z at second {second}\n" for second in (1, 29, 30, 40)]
    logs = [tmp_path / "before", tmp_path / "end", tmp_path / "missing"]
    logs[0].write_text("".join(lines[:2]))
    logs[1].write_text("".join(["no time\n", *lines]))
    found = container_lines(logs, [evidence(time="2026-01-01T10:00:30.200Z")])["referee-0-1"]
    assert (found.lines, found.nearest) == (["at second 29", "at second 30"], 1)


def test_a_log_that_is_no_plain_file_is_refused_at_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("pipe", "not a plain file"), (".", "not a plain file"), ("gone", "No such file")):
        with pytest.raises(CannotStart, match=f"--server-log: .*{cause}"):
            read_settings({"server-log": str(tmp_path / name)})
