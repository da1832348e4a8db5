"""Refuses the flags, attributes and listeners of Locust that a run would otherwise ignore."""

import inspect
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

from locust import User
from locust.argument_parser import LocustArgumentParser, get_empty_argument_parser, setup_parser_arguments
from locust.env import Environment

from harness.base.errors import CannotStart
from harness.bridge.features import ATTRIBUTES, DROPPED_ATTRIBUTES, EVENTS, FLAGS, Decision, Use
from harness.config.flags import add_run_flags, typed_flags

_UNDECIDED = Decision(Use.REFUSED, "it is newer than this release of the harness")
# The listeners that every run has.
_BUILT_IN = ("locust.runners", "harness.")


def locusts_parser() -> LocustArgumentParser:
    parser = get_empty_argument_parser(default_config_files=())
    setup_parser_arguments(parser)
    return parser


def locusts_flags() -> dict[str, str]:
    """Returns where Locust keeps each flag's value, by the flag's long name."""
    return {max(it.option_strings, key=len, default=it.dest): it.dest for it in locusts_parser()._actions}


def check_flags(options: Namespace, other_users: bool) -> None:
    for flag in _given(options):
        _check(flag, FLAGS.get(flag, _UNDECIDED), other_users)


def check_workers_flags() -> None:
    """Only what was typed counts, since a master and its workers often share one locust.conf."""
    if "--worker" not in sys.argv:
        return
    parser = locusts_parser()
    add_run_flags(parser.add_argument)
    typed, _ = parser.parse_known_args(env_vars={})
    locusts = [it for it in _given(typed) if FLAGS.get(it, _UNDECIDED).use is not Use.LOCUST]
    # Locust applies this one in each process, and the master does not send it.
    locusts = [it for it in locusts if it != "--equal-weights"]
    if refused := [*locusts, *(f"--{it}" for it in typed_flags(typed))]:
        raise CannotStart(f"{refused[0]} is refused on a worker: only the master's flags decide a run")


def check_attributes(table: type[User], base: type[User], others: Sequence[type[User]]) -> None:
    for user, plain, decisions in [
        (table, base, ATTRIBUTES),
        *((it, User, DROPPED_ATTRIBUTES) for it in others),
    ]:
        for name, decision in decisions.items():
            if inspect.getattr_static(user, name) != inspect.getattr_static(plain, name):
                _check(f"{user.__name__}.{name}", decision, other_users=False)


def check_listeners(environment: Environment, other_users: bool) -> None:
    for event in listened_to(environment):
        _check(f"a listener of events.{event}", EVENTS[event], other_users)


def listened_to(environment: Environment) -> list[str]:
    """Returns the events that reach only other users, and have a listener of the user's."""
    return [
        event
        for event, decision in EVENTS.items()
        if decision.use is Use.OTHER_USERS
        and any(
            not getattr(it, "__module__", "").startswith(_BUILT_IN)
            for it in getattr(environment.events, event)._handlers
        )
    ]


def _given(options: Namespace) -> Iterator[str]:
    defaults = vars(locusts_parser().parse_args([], env_vars={}))
    for flag, kept_as in locusts_flags().items():
        if getattr(options, kept_as, None) != defaults.get(kept_as):
            yield flag


def _check(what: str, decision: Decision, other_users: bool) -> None:
    if decision.use is Use.REFUSED:
        raise CannotStart(f"{what} is refused: {decision.why}")
    if decision.use is Use.OTHER_USERS and not other_users:
        raise CannotStart(f"{what} is refused with no User class but the TableUser: {decision.why}")
