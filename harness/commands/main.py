"""The command's entry: runs a subcommand, and turns what it raises into an exit code."""

import sys
import traceback
from collections.abc import Sequence

from botclients.errors import GameMistake
from botclients.text import printable
from harness.base.errors import CannotStart, ExitCode
from harness.base.questions import printing_questions, read_value, repeated_flags
from harness.commands.dispatch import function_of, load_named_game
from harness.commands.parser import parse_command_line


def main(argv: Sequence[str] | None = None) -> int:
    try:
        flags = parse_command_line(sys.argv[1:] if argv is None else argv)
        if getattr(flags, "reads_files", False) and flags.game is not None:
            load_named_game(read_value("--game", flags.game, str.strip))
        # A run has its warnings in its summary.
        with printing_questions(() if flags.command == "run" else repeated_flags(flags)):
            return int(function_of(flags.command)(flags))
    except (CannotStart, GameMistake) as error:
        print(f"rooms-harness: {printable(str(error))}", file=sys.stderr)
        return ExitCode.CANNOT_START
    except KeyboardInterrupt:
        return ExitCode.INCONCLUSIVE
    except Exception:
        traceback.print_exc()
        return ExitCode.CRASHED
