import asyncio
import os
import pty
import re
import signal
import socket
import subprocess
import termios
from contextlib import asynccontextmanager, suppress

import pytest
from rich.console import Console

from botclients.bots import open_table
from harness.commands import main
from harness.commands.join.visit import Screen, Visit
from harness.commands.parser import parse_command_line
from tests.support.badserver import until
from tests.support.cli import CLI
from tests.support.proxy import metric
from tests.support.standin import running_standin

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
SHOW_CURSOR = b"\x1b[?25h"


class Terminal:
    """A process whose controlling terminal is ours, so that it gets Ctrl-C as a key."""

    def __init__(self, arguments, cwd):
        self.raw = b""
        self.fd, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 120))
        self.process = subprocess.Popen(
            [*CLI, *arguments],
            cwd=cwd,
            env=os.environ | {"TERM": "xterm"},
            preexec_fn=lambda: os.login_tty(theirs),
        )
        os.close(theirs)
        asyncio.get_running_loop().add_reader(self.fd, self._read)

    def _read(self):
        try:
            self.raw += os.read(self.fd, 65536)
        except OSError:
            self.hang_up()

    def hang_up(self):
        if self.fd is not None:
            asyncio.get_running_loop().remove_reader(self.fd)
            os.close(self.fd)
            self.fd = None

    @property
    def text(self):
        return ESCAPES.sub("", self.raw.decode(errors="replace"))

    async def shows(self, pattern):
        with suppress(TimeoutError):
            await until(lambda: re.search(pattern, self.text) or self.fd is None, 90)
        assert re.search(pattern, self.text), self.text[-3000:]

    async def exit_code(self):
        await until(lambda: self.fd is None and self.process.poll() is not None, 60)
        return self.process.returncode


@asynccontextmanager
async def join_in_a_terminal(server, code, cwd, *flags):
    terminal = Terminal(["join", code[:3], code[3:], "--target", server.url, *flags], cwd)
    try:
        yield terminal
    finally:
        terminal.process.kill()
        terminal.process.wait()
        terminal.hang_up()


@pytest.mark.slow
async def test_join_in_a_terminal_beside_a_scripted_player_through_a_restart(tmp_path):
    with running_standin(tmp_path, "--seed", 1) as server:
        async with open_table(server.url, 1, seats=4, turn_seconds=0, timeout=90) as person:
            async with join_in_a_terminal(server, person.code, tmp_path, "--think", "20ms") as terminal:
                await terminal.shows(rf"3 bots sat down(?s:.*)Room {person.code}: waiting for the host")
                (me,) = person.bots
                me.manual = True
                await person.deal()
                await person.next_turn()
                await terminal.shows(r"Bot 1 +0 +on turn, host(?s:.*)sees it:\s+hand +\S+[♠♣♦♥]")
                await asyncio.to_thread(server.restart)
                await terminal.shows("The server is out of reach(?s:.*)The bots are back")
                me.manual = False
                await person.finish_hand()
                await person.until(lambda: sum(seat.ready for seat in person.room.seat_list) == 3)
                await terminal.shows(r"Hand 1 is over: Bot 1 [+-]\d(?s:.*)ready")
                await person.play_hand()
                await terminal.shows("Hand 2 is over")
                os.write(terminal.fd, b"\x03")
                assert await terminal.exit_code() == 0, terminal.text[-3000:]
                assert re.search(r"2 hands audited; .* 0 violations", terminal.text)
                assert SHOW_CURSOR in terminal.raw
            await person.until(lambda: not person.people)

            async with join_in_a_terminal(server, person.code, tmp_path, "--bots", "1") as terminal:
                await terminal.shows("1 bot sat down")
                terminal.hang_up()
                # A shell passes the signal on, and the kernel sends it again as the shell ends.
                while person.people and terminal.process.poll() is None:
                    terminal.process.send_signal(signal.SIGHUP)
                    await asyncio.sleep(0.001)
                await person.until(lambda: not person.people, seconds=10)
        assert metric(server, "tohe_rooms_open") == 0
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
async def test_a_violation_is_shown_at_once_and_is_exit_1(tmp_path):
    with running_standin(tmp_path, "--seed", 1, "--defect", "wrong-score") as server:
        async with (
            open_table(server.url, 1, timeout=90) as person,
            join_in_a_terminal(server, person.code, tmp_path, "--bots", "1", "--think", "0") as terminal,
        ):
            await terminal.shows("sat down")
            await person.play_hand()
            await terminal.shows("Violation: series-score")
            terminal.process.send_signal(signal.SIGTERM)
            assert await terminal.exit_code() == 1
    assert list(tmp_path.glob("runs/*-join/evidence/series-score-*.json"))


def test_bad_input_gets_one_line_and_nothing_is_sent(capsys, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("the name was looked up"))
    for arguments, words in [
        (["12345"], "six digits"),
        (["123456", "--bots", "0"], "--bots: "),
        (["123456", "--allow", "no-such-check"], "--allow: "),
        (["123456"], "--allow-remote"),
    ]:
        assert main(["join", *arguments, "--target", "rooms.invalid"]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert words in line


def test_bots_that_never_sat_down_are_no_pass():
    (reason,) = Visit(None, None, "123456", 3, Screen(Console())).conclude()
    assert not reason.fails


def test_the_defaults_are_three_bots_and_the_dev_stack():
    flags = parse_command_line(["join", "123456"])
    assert (flags.bots, flags.target) == ("3", "localhost:4720")
