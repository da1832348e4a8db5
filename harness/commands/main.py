"""The command's entry: runs a subcommand, and turns what it raises into an exit code."""

import signal
import sys
import traceback
from collections.abc import Sequence

from botclients.errors import GameMistake
from botclients.text import printable
from harness.base.errors import CannotStart, ExitCode
from harness.base.limits import limit_behind
from harness.base.questions import collecting_questions, printing_questions, read_value, repeated_flags
from harness.base.signals import handling_signals
from harness.base.streams import safe_streams
from harness.commands.dispatch import function_of, load_named_game
from harness.commands.parser import parse_command_line

# These may wait for a slow reader, such as a pager, since no server or bot waits for them.
_READERS = ("audit", "replay", "judge", "compare", "report", "scenarios")


def main(argv: Sequence[str] | None = None) -> int:
    """With `argv` the process is the caller's, and so are its streams and signals."""
    if argv is not None:
        return _exit_code(argv)
    argv = sys.argv[1:]
    with (
        handling_signals(_as_ctrl_c, but=[signal.SIGINT]),
        safe_streams(queued=bool(argv) and argv[0] not in _READERS) as output,
    ):
        code = _exit_code(argv)
    # A program that reads half an answer must not be told that all went well.
    return ExitCode.CANNOT_START if output.loss and "--json" in argv and code == ExitCode.PASS else code


def _as_ctrl_c(_: int) -> None:
    """asyncio's handler of SIGINT cancels the command's task, which then leaves its rooms."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, None)


def _exit_code(argv: Sequence[str]) -> int:
    try:
        with collecting_questions() as heard:
            flags = parse_command_line(argv)
        if getattr(flags, "reads_files", False) and flags.game is not None:
            load_named_game(read_value("--game", flags.game, str.strip))
        # A run has its warnings in its summary.
        with printing_questions(() if flags.command == "run" else [*heard, *repeated_flags(flags)]):
            return int(function_of(flags.command)(flags))
    except (CannotStart, GameMistake) as error:
        return _refuse(error)
    except KeyboardInterrupt:
        return ExitCode.INCONCLUSIVE
    except Exception as error:
        if (limit := limit_behind(error)) is not None:
            return _refuse(limit)
        traceback.print_exc()
        return ExitCode.CRASHED


def _refuse(error: Exception) -> int:
    print(f"rooms-harness: {printable(str(error))}", file=sys.stderr)
    return ExitCode.CANNOT_START
