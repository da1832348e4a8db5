"""Turns Locust's flags, and a TableUser's `host`, into the flags of a run."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from locust import LoadTestShape
from locust.env import Environment

from harness.base.errors import CannotStart
from harness.config.flags import typed_flags
from harness.config.settings import read_settings
from harness.scenario import Scenario


def plain_flags(options: Namespace, web_flags: Sequence[str]) -> dict[str, Any]:
    """Locust's own flags stand for ours."""
    flags = {flag: it for flag, it in typed_flags(options).items() if it or flag not in web_flags}
    for flag, locusts, value in (
        ("target", "host", options.host),
        ("tables", "users", options.num_users),
        ("duration", "run-time", options.run_time),
    ):
        if value is not None and not _same(flag, flags.setdefault(flag, str(value)), str(value)):
            raise CannotStart(f"--{locusts} stands for --{flag}, and the two differ: give one of them")
    if options.spawn_rate is not None and "ramp" in flags:
        raise CannotStart("--spawn-rate and --ramp both say how fast the tables open: give one of them")
    return flags


def _same(flag: str, one: str, other: str) -> bool:
    """Locust has turned `--run-time 1m` into 60, so the values are compared, and not their spellings."""
    return one == other or len({getattr(read_settings({flag: it}), flag) for it in (one, other)}) == 1


def host_in_file(environment: Environment, table_host: object, flags: Mapping[str, Any]) -> str | None:
    """Returns the server that the locustfile names, unless a flag names one."""
    if flags.keys() & {"target", "stand-in", "defect"}:
        return None
    host = environment.host or table_host  # an `init` listener may have set the first
    if host is not None and not isinstance(host, str):
        raise CannotStart(
            f"a TableUser's host is a text such as 'localhost:4720', not a {type(host).__name__}"
        )
    return host or None


def check_shape(
    shape: LoadTestShape, scenario: Scenario, flags: Mapping[str, Any], options: Namespace
) -> None:
    name = type(shape).__name__
    if scenario.stages:
        raise CannotStart(f"{name} and the scenario's stages both set the load: keep one of them")
    given = [f"--{flag}" for flag in ("tables", "ramp", "spawn-rate") if flag in flags]
    given += ["--spawn-rate"] if options.spawn_rate is not None else []
    if given and not shape.use_common_options:
        raise CannotStart(
            f"{name} sets the number of tables, so {given[0]} would do nothing: "
            "a shape that reads Locust's options says use_common_options = True"
        )
