"""`worker`: runs a Locust worker as a child, so that its log and its exit code are ours to keep in order."""

import subprocess
import sys
import time
from argparse import Namespace
from contextlib import ExitStack

from harness.base.errors import CannotStart, ExitCode
from harness.base.parsing import parse_host, parse_port
from harness.base.questions import read_value
from harness.base.signals import handling_signals
from harness.commands.launch import EXIT_S, IMPATIENT_S, chunks_from, locust_command, locust_environment
from harness.commands.scenarios import find_scenario
from harness.target.guardian import Guardian
from harness.target.processes import identify, kill_process


def worker(flags: Namespace) -> int:
    """The verdict is the master's, so Locust's exit 1 must not be passed on as if it were one."""
    port = read_value("--master-port", flags.master_port, parse_port)
    host = read_value("--master-host", flags.master_host, parse_host)
    master = ("--master-host", host, "--master-port", str(port))
    command = locust_command(find_scenario(flags.scenario), "--worker", *master)
    deadlines: list[float] = []
    with ExitStack() as held:
        guardian = Guardian()
        held.callback(guardian.dismiss)
        locust = held.enter_context(
            subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=locust_environment(),
            )
        )
        held.callback(locust.kill)
        guardian.assign(kill_process, identify(locust.pid))

        def stop(_: int) -> None:
            deadlines.append(time.monotonic() + (IMPATIENT_S if deadlines else EXIT_S))
            locust.terminate()

        held.enter_context(handling_signals(stop))
        assert locust.stdout is not None
        for chunk in chunks_from(locust, locust.stdout):
            sys.stderr.write(chunk.decode(errors="replace"))
            if deadlines and time.monotonic() >= min(deadlines):
                break
    if locust.returncode == 0:
        return ExitCode.PASS
    if deadlines or locust.returncode < 0 or locust.returncode == ExitCode.INCONCLUSIVE:
        return ExitCode.INCONCLUSIVE
    raise CannotStart("the worker could not play for its master: Locust's lines above say why")
