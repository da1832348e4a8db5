"""`run`: turns our flags into Locust's."""

import os
import socket
from argparse import Namespace
from contextlib import closing

from rich.console import Console

from harness.base.errors import CannotStart
from harness.base.parsing import parse_count, parse_port
from harness.base.questions import collecting_questions, or_default, question, read_value
from harness.commands.launch import launch, locust_command
from harness.commands.progress import ProgressDisplay
from harness.commands.scenarios import find_scenario
from harness.config.flags import WARNINGS, typed_flags
from harness.config.settings import read_settings
from harness.outputs.terminal import say

MOST_ENGINES = 256
WORKERS_WAIT_S = 300


def run(flags: Namespace) -> int:
    locustfile, typed = find_scenario(flags.scenario), typed_flags(flags)
    if flags.spawn_rate is not None:
        typed["spawn-rate"] = flags.spawn_rate
    console = Console()
    with collecting_questions() as warnings:
        settings = read_settings(typed, users_checks=True)
        locust_flags = engine_flags(flags, settings.bind, has_target=settings.target is not None)
        locust_flags += _page_flags(flags, settings.bind, console)
        if flags.master_port is not None and flags.expect_workers is None:
            question("--master-port does nothing without --expect-workers")
    typed[WARNINGS] = warnings
    extra = ("--processes", flags.processes) if flags.processes else ()
    wait_s = WORKERS_WAIT_S if flags.expect_workers else 0
    with closing(ProgressDisplay(console)) as display:
        ended = launch(
            locust_command(locustfile, *locust_flags), typed, flags.scenario, extra, display.show, wait_s
        )
    # It brings in the judge and the clients, which would otherwise take up memory for the whole run.
    from harness.outputs.closing import print_summary

    print_summary(
        console, ended.summary, os.path.relpath(ended.folder) if settings.out is None else ended.folder
    )
    return ended.summary.exit_code


def _page_flags(flags: Namespace, bind: str, console: Console) -> list[str]:
    if not flags.web:
        if flags.web_port is not None:
            question("--web-port does nothing without --web")
        return ["--headless"]
    port = _free_port(bind, _port("--web-port", flags.web_port, "8089"))
    say(console, f"Locust's page: http://{bind}:{port}")
    return ["--autostart", "--web-host", bind, "--web-port", str(port)]


def _port(flag: str, text: str | None, default: str) -> int:
    return read_value(flag, or_default(flag, text, default), parse_port)


def _engines(flag: str, text: str) -> int:
    return read_value(flag, text, lambda it: parse_count(it, 1, MOST_ENGINES))


def engine_flags(flags: Namespace, bind: str, has_target: bool) -> list[str]:
    if flags.expect_workers is not None:
        if flags.processes is not None:
            raise CannotStart(
                "--processes starts its own workers, so it cannot be combined with --expect-workers"
            )
        if not has_target and bind != "127.0.0.1":
            raise CannotStart("workers on other machines cannot reach an embedded stand-in: give --target")
        workers = _engines("--expect-workers", flags.expect_workers)
        port = _free_port(bind, _port("--master-port", flags.master_port, "5557"))
        waiting = ["--expect-workers", str(workers), "--expect-workers-max-wait", str(WORKERS_WAIT_S)]
        return ["--master", *waiting, "--master-bind-host", bind, "--master-bind-port", str(port)]
    processes = 1 if flags.processes is None else _engines("--processes", flags.processes)
    if processes == 1:
        return []
    port = _free_port("127.0.0.1", 0)
    address = ["--master-bind-host", "127.0.0.1", "--master-bind-port", str(port), "--master-port", str(port)]
    return ["--processes", str(processes), "--expect-workers-max-wait", "60", *address]


def _free_port(host: str, port: int) -> int:
    try:
        with socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ) as server:
            return int(server.getsockname()[1])
    except OSError as error:
        raise CannotStart(f"cannot listen on {host} port {port}: {os.strerror(error.errno or 0)}") from error
