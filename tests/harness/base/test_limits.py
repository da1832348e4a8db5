import errno

import pytest

from botclients.rooms import Unreachable
from harness.base.limits import limit_behind
from harness.commands import main
from harness.commands import scenarios as scenarios_command


def caused_by(cause):
    error = ValueError("outer")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "named"),
    [
        (OSError(errno.EMFILE, ""), "open files"),
        (MemoryError(), "memory"),
        (ImportError("x.so: failed to map segment from shared object"), "memory"),
        (BlockingIOError(errno.EAGAIN, ""), "processes"),
        (RuntimeError("can't start new thread"), "threads"),
        (OSError(errno.ENOSPC, ""), "disk space"),
        (OSError(errno.EFBIG, ""), "ulimit -f"),
        (Unreachable("join", "", errno.EADDRNOTAVAIL), "local ports"),
        (ExceptionGroup("", [caused_by(OSError(errno.ENFILE, ""))]), "open files"),
    ],
)
def test_a_limit_is_one_line_and_exit_2_from_any_command(monkeypatch, capsys, error, named):
    def fail(_):
        raise error

    monkeypatch.setattr(scenarios_command, "list_scenarios", fail)
    assert main(["scenarios"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "this machine ran out of" in line and named in line


@pytest.mark.parametrize("error", [RuntimeError("a bug"), OSError("a bug"), ConnectionResetError(104, "")])
def test_another_error_is_no_limit(error):
    assert limit_behind(caused_by(error)) is None
