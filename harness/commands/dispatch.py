"""Finds a command's function. Each is imported only when it runs, so that every command starts quickly."""

from argparse import Namespace
from collections.abc import Callable


def load_named_game(typed: str) -> None:
    from harness.config.games import named_game

    named_game(typed)


def function_of(command: str) -> Callable[[Namespace], int]:
    """The function takes the parsed flags and returns the exit code."""
    match command:
        case "run":
            from harness.commands.run import run

            return run
        case "worker":
            from harness.commands.worker import worker

            return worker
        case "scenarios":
            from harness.commands.scenarios import list_scenarios

            return list_scenarios
        case "serve":
            from harness.standin.main import serve

            return serve
        case "audit":
            from harness.commands.replays.command import audit

            return audit
        case "replay":
            from harness.commands.replays.command import replay

            return replay
        case "repro":
            from harness.commands.scripts.repro import repro

            return repro
        case "explore":
            from harness.commands.scripts.explore import explore

            return explore
        case "report":
            from harness.commands.report import report

            return report
        case "doctor":
            from harness.commands.doctor.command import doctor

            return doctor
        case "join":
            from harness.commands.join.command import join

            return join
        case "cleanup":
            from harness.commands.cleanup import cleanup

            return cleanup
        case "capacity":
            from harness.commands.capacity.command import capacity

            return capacity
        case "compare":
            from harness.commands.compare.command import compare

            return compare
        case "judge":
            from harness.commands.judge import judge

            return judge
    raise LookupError(command)
