"""The subcommands and their flags."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from harness.base.errors import CannotStart, ExitCode
from harness.base.parsing import choose
from harness.base.questions import LastCounts, question
from harness.base.version import VERSION
from harness.commands.spellings import in_our_spelling
from harness.config.flags import add_run_flags
from harness.standin.options import add_arguments as add_serve_flags

EXAMPLES = """examples:
  rooms-harness run                                     a few hands against a stand-in
  rooms-harness run steady --target localhost:4720      the platform's dev stack
  rooms-harness run release --target localhost:4720 --deploy docker:tohe/api
  rooms-harness run steady --tables 50 --duration 90s --threshold 'act.p99<250ms'
  rooms-harness join 123456 --bots 3                    play against bots in a room of yours
  rooms-harness audit replays.jsonl.gz

As in Locust, --host and -H stand for --target, and --run-time and -t for --duration.

exit codes: 0 pass, 1 fail, 2 could not start, 3 inconclusive, 4 the harness crashed"""

CAPACITY_RUN_FLAGS = (
    *(
        "target",
        "stand-in",
        "allow-remote",
        "ca-file",
        "game",
        "think",
        "strategy",
        "seed",
        "timer",
        "threshold",
    ),
    *("allow", "same-rules", "audit", "no-live-checks", "out", "server-metrics"),
)
JOIN_RUN_FLAGS = (
    *("allow-remote", "ca-file", "game", "think", "strategy", "seed", "timer", "recovery-deadline"),
    *("allow", "same-rules", "history", "out"),
)
DEV_STACK = "localhost:4720"
SCRIPT_RUN_FLAGS = (
    *("target", "stand-in", "defect", "allow-remote", "ca-file", "game", "deploy", "seed", "timer"),
    *("recovery-deadline", "same-rules", "network", "mailpit"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CannotStart(f"{message} (see {self.prog} --help)")


def _path(text: str) -> Path:
    if not text:
        question("an empty path was read as the working folder")
    return Path(text)


def make_parser() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser(
        prog="rooms-harness",
        description="Bot tables that say whether a card-room server was right as well as fast.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"rooms-harness {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str, epilog: str | None = None) -> _Parser:
        added = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=epilog,
            formatter_class=parser.formatter_class,
            allow_abbrev=False,
        )
        added.register("action", None, LastCounts)
        added.set_defaults(command=name)
        return added

    run = command("run", "play a scenario and give a verdict", EXAMPLES)
    run.add_argument(
        "scenario", nargs="?", default="smoke", help="a shipped name or a locustfile; smoke by default"
    )
    add_run_flags(run.add_argument)
    # Locust's parser has this flag already, so it is not among the run flags.
    run.add_argument("--spawn-rate", metavar="RATE", help="tables to open a second, in place of --ramp")
    run.add_argument("--processes", metavar="N", help="engines on this machine, each with its Locust worker")
    run.add_argument(
        "--expect-workers", metavar="N", help="wait for this many `rooms-harness worker`s instead"
    )
    run.add_argument("--master-port", metavar="PORT", help="where they connect; 5557 by default")
    page = run.add_mutually_exclusive_group()
    page.add_argument("--web", action="store_true", help="serve Locust's page while the run lasts")
    page.add_argument("--headless", action="store_true", help="serve no page, which is the default")
    run.add_argument("--web-port", metavar="PORT", help="8089 by default")

    worker = command("worker", "play tables for a run on another machine")
    worker.add_argument("scenario", nargs="?", default="smoke", help="the same as the master's")
    worker.add_argument("--master-host", default="127.0.0.1", metavar="HOST")
    worker.add_argument("--master-port", default="5557", metavar="PORT")

    command("scenarios", "list the shipped scenarios")
    add_serve_flags(command("serve", "run the stand-in server alone"))

    audit = command("audit", "referee stored replays again")
    audit.add_argument(
        "files", nargs="+", type=_path, metavar="FILE", help="JSON or JSON Lines, gzipped or not"
    )
    audit.add_argument("--json", action="store_true", help="answer in JSON")

    replay = command("replay", "show a replay move by move, or the story of an evidence file")
    replay.add_argument("file", type=_path, metavar="FILE")
    replay.add_argument("--index", default="0", metavar="N", help="which replay of the file, from 0")
    replay.add_argument("--all", action="store_true", help="the whole story, and the hand move by move")

    judge = command("judge", "judge stored histories again, with no server")
    judge.add_argument("paths", nargs="+", type=_path, metavar="RUN|FILE", help="a run folder, or a history")
    judge.add_argument("--json", action="store_true", help="answer in JSON")

    for referees in (audit, replay, judge):
        add_run_flags(referees.add_argument, only=("same-rules",))

    repro = command("repro", "act a violation's story out again, or play a script that explore saved")
    repro.add_argument("file", type=_path, metavar="EVIDENCE|SCRIPT")
    repro.add_argument("--tables", metavar="N", help="tries at once; 6 by default")
    repro.add_argument("--duration", metavar="TIME", help="how long to try; by default it follows the timers")
    repro.add_argument("--out", metavar="DIR", help="keep the new evidence, and the stand-in's log, here")
    for parsing, what in ((judge, "check"), (repro, "check"), (repro, "behaviour")):
        parsing.add_argument(
            f"--{what}",
            action="append",
            default=[],
            metavar="MODULE:NAME",
            help=f"also this {what} of yours; repeatable",
        )
    explore = command("explore", "play random sequences of calls, and shrink one that breaks a check")
    explore.add_argument("--duration", metavar="TIME", help="how long to search; 2m by default")
    explore.add_argument("--out", metavar="DIR", help="for the script; runs/<time>-explore by default")
    add_run_flags(explore.add_argument, only=("allow",))
    for player in (repro, explore):
        add_run_flags(player.add_argument, only=SCRIPT_RUN_FLAGS)

    report = command("report", "build a run's report again, also of a killed run")
    report.add_argument("folder", type=_path, metavar="DIR")

    # A stored file gives only its game's id, and never makes us import anything.
    for reader in (audit, replay, judge, report):
        add_run_flags(reader.add_argument, only=("game",))
        reader.set_defaults(reads_files=True)

    doctor = command("doctor", "walk the platform's contract one step at a time")
    add_run_flags(
        doctor.add_argument,
        only=("target", "allow-remote", "ca-file", "game", "deploy", "tables", "same-rules", "mailpit"),
    )
    join = command("join", "seat bots in a room that you have opened, and play against them")
    join.add_argument("code", nargs="+", metavar="CODE", help="the room's six digits")
    join.add_argument("--bots", default="3", metavar="N", help="3 by default")
    join.add_argument("--target", default=DEV_STACK, metavar="URL", help=f"{DEV_STACK} by default")
    add_run_flags(join.add_argument, only=JOIN_RUN_FLAGS)

    cleanup = command("cleanup", "leave the bots' rooms and delete their profiles and accounts")
    add_run_flags(cleanup.add_argument, only=("target", "allow-remote", "ca-file"))

    capacity = command(
        "capacity",
        "find the most tables that hold the thresholds",
    )
    capacity.add_argument("scenario", nargs="?", default="steady", help="steady by default")
    add_run_flags(capacity.add_argument, only=CAPACITY_RUN_FLAGS)
    capacity.add_argument("--processes", metavar="N", help="engines on this machine")
    capacity.add_argument(
        "--start", default="10", metavar="N", help="tables in the first step; 10 by default"
    )
    capacity.add_argument(
        "--most", default="5000", metavar="N", help="never try more tables; 5000 by default"
    )
    capacity.add_argument(
        "--settle", default="10s", metavar="TIME", help="left out of each step; 10s by default"
    )
    capacity.add_argument(
        "--hold", default="30s", metavar="TIME", help="measured in each step; 30s by default"
    )
    capacity.add_argument(
        "--within", default="10%", metavar="SHARE", help="how far to narrow; 10%% by default"
    )

    compare = command(
        "compare",
        "say whether a run, or a capacity search, is worse than earlier ones",
    )
    compare.add_argument("old", type=_path, metavar="OLD", help="the folder of a run, or of a search")
    compare.add_argument(
        "later", nargs="+", type=_path, metavar="NEW", help="oldest first; three or more in all give a trend"
    )
    compare.add_argument("--tolerance", default="10%", metavar="SHARE", help="10%% by default")
    compare.add_argument("--markdown", type=_path, metavar="FILE", help="also write the comparison here")
    compare.add_argument("--html", type=_path, metavar="FILE", help="also draw each figure on a page here")
    return parser, commands.choices


def parse_command_line(argv: Sequence[str]) -> argparse.Namespace:
    parser, commands = make_parser()
    if not argv:
        parser.print_help()
        sys.exit(ExitCode.CANNOT_START)
    if not argv[0].startswith("-"):
        command = choose(argv[0], commands, "command")
        flags_of = {name: it._option_string_actions for name, it in commands.items()}
        argv = [command, *in_our_spelling(command, argv[1:], flags_of)]
    elif argv[0] not in parser._option_string_actions:
        parser.error(
            f"the command comes before {argv[0].partition('=')[0]}, as in: rooms-harness run --tables 4"
        )
    flags, unknown = parser.parse_known_args(argv)
    if unknown:
        parser.error(f"{unknown[0]!r} is not expected here; a value with spaces needs quotes")
    return flags
