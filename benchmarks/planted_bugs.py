"""Realistic server bugs, planted in the stand-in from outside the package.

python benchmarks/planted_bugs.py list            each bug, and the checks that fit it
python benchmarks/planted_bugs.py show [NAME…]    the first difference that each bug makes to a client
python benchmarks/planted_bugs.py catch           the share of the bugs that `release` catches
"""

import argparse
import signal
import sys
from pathlib import Path

from planted.bug import Bug, DoesNotApply
from planted.bugs import SETS
from planted.catching import Measurement, score
from planted.showing import TourFailed, show

GOALS = {
    "first": 0.95,
    "fresh": 0.80,
    "second-fresh": 0.80,
    "third-fresh": 0.80,
    "fourth-fresh": 0.80,
    "families": 0.80,
}


def read_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    listing, showing, catching = map(commands.add_parser, ("list", "show", "catch"))
    for command in (listing, showing, catching):
        command.add_argument("--set", choices=SETS, help="only this set of bugs")
    for command in (listing, showing):
        command.add_argument("only", nargs="*", metavar="NAME", help="only these bugs or subjects")
    for command in (showing, catching):
        command.add_argument("--at-once", type=int, default=1, metavar="N", help="runs side by side")
    catching.add_argument("--only", nargs="+", default=[], metavar="NAME", help="only these bugs or subjects")
    catching.add_argument("--again", action="store_true", help="also run those that have a result")
    catching.add_argument(
        "--out", type=Path, default=Path("runs/planted-bugs"), help="where results are kept"
    )
    flags = parser.parse_args()
    if getattr(flags, "at_once", 1) < 1:
        parser.error("--at-once must be at least 1")
    return flags


def chosen_sets(set_name: str | None, names: list[str]) -> dict[str, list[Bug]]:
    sets = {name: bugs for name, bugs in SETS.items() if set_name in (None, name)}
    known = {word for bugs in sets.values() for bug in bugs for word in (bug.name, bug.subject)}
    if unknown := sorted(set(names) - known):
        raise LookupError(f"there is no bug or subject called {', '.join(unknown)}")
    if not known:
        raise LookupError(f"the set {set_name} has no bugs")
    return {
        name: chosen
        for name, bugs in sets.items()
        if (chosen := [bug for bug in bugs if not names or bug.name in names or bug.subject in names])
    }


def catch(sets: dict[str, list[Bug]], flags: argparse.Namespace) -> bool:
    measurement = Measurement(flags.out)
    results = measurement.results
    bugs = [bug for bugs in sets.values() for bug in bugs]
    waiting = [bug for bug in bugs if flags.again or bug.name not in results]
    if kept := len(bugs) - len(waiting):
        print(f"{kept} results are kept from before, in {flags.out}.", flush=True)
    measurement.take(waiting, flags.at_once)
    reached = True
    for name, bugs in sets.items():
        print(score(f"{name} (goal: {GOALS[name]:.0%})", bugs, results))
        reached &= sum(results[bug.name].outcome == "caught" for bug in bugs) / len(bugs) >= GOALS[name]
    return reached


def main() -> int:
    flags = read_flags()
    # A shell's background job ignores Ctrl-C. Its children would inherit that, and could not be stopped.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        sets = chosen_sets(flags.set, flags.only)
        bugs = [bug for bugs in sets.values() for bug in bugs]
        for bug in bugs:
            bug.sources()  # A bug that no longer applies is an error now, and not an hour from now.
        if flags.command == "show":
            return int(not show(bugs, flags.at_once))
        if flags.command == "catch":
            return int(not catch(sets, flags))
    except (DoesNotApply, LookupError, TourFailed) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    for bug in bugs:
        print(f"{bug.subject}: {bug.name} ({', '.join(bug.checks)}): {bug.sentence}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
