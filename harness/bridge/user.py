"""The Locust user of a scenario, and the listeners that it brings."""

import inspect
import logging
import sys
import time
from typing import Any, ClassVar

import gevent.event
from gevent.pool import Group
from locust import User, events, runners, task
from locust.argument_parser import LocustArgumentParser
from locust.env import Environment
from locust.runners import MasterRunner, WorkerRunner

from harness.base.errors import CannotStart, ExitCode
from harness.bridge.classes import take_other_classes
from harness.bridge.master import Master
from harness.bridge.outlet import safe_output
from harness.bridge.refusals import check_workers_flags
from harness.bridge.relay import Relay
from harness.bridge.web import Page
from harness.bridge.worker_users import RequestCounter, WorkerUsers
from harness.config.flags import add_run_flags
from harness.scenario import Scenario

# Whoever reaches Locust's page may change these. Flags that name commands, files or other hosts stay off it.
WEB_FLAGS = ("hands", "think", "seed")
_HOOKS = ("on_start", "on_stop", "run")
_relays: dict[Environment, Relay] = {}
_counters: dict[Environment, RequestCounter] = {}


class TableUser(User):
    """One Locust user is one table, which an engine plays.

    class Quick(TableUser):
        scenario = Scenario(name="quick", tables=5, hands=50, think=(0, 0))
    """

    abstract = True
    scenario: ClassVar[Scenario]

    @task
    def sit(self) -> None:
        relay = _relays[self.environment]
        relay.change_tables(+1)
        try:
            gevent.event.Event().wait()  # until Locust stops this user
        finally:
            relay.change_tables(-1)

    def start(self, group: Group) -> Any:
        """A greenlet that waits takes 10 kB. Unless it has a hook to call, this user's is never started."""
        if any(inspect.getattr_static(self, hook) is not getattr(User, hook) for hook in _HOOKS):
            return super().start(group)
        relay = _relays[self.environment]
        # Locust counts these greenlets, reads the user from the first argument, and kills one to stop it.
        self._group, self._greenlet = group, gevent.Greenlet(User.run, self)
        self._greenlet.rawlink(lambda _: relay.change_tables(-1))
        group.add(self._greenlet)
        relay.change_tables(+1)
        return self._greenlet

    def stop(self, force: bool = False) -> Any:
        """Its task never ends, so --stop-timeout would only wait. The engine plays the hand out."""
        return super().stop(force=True)


def _add_flags(parser: LocustArgumentParser) -> None:
    def web(flag: str) -> dict[str, Any]:
        return {"default": ""} if flag in WEB_FLAGS else {"include_in_web_ui": False}

    add_run_flags(parser.add_argument, web)
    parser.set_defaults(web_host="127.0.0.1")
    try:
        check_workers_flags()
    except CannotStart as error:
        parser.error(str(error))
    # The locustfile has been loaded by now, and the master is to see what its own listeners have set.
    events.init.remove_listener(_join_as_master)
    events.init.add_listener(_join_as_master)


def _join_as_worker(environment: Environment, **_: object) -> None:
    runner = environment.runner
    assert runner is not None
    counter = _counters[environment] = RequestCounter(environment)
    if not isinstance(runner, MasterRunner):
        _relays[environment] = Relay(environment, runner)
        WorkerUsers(environment, runner, counter)
    if isinstance(runner, WorkerRunner):
        _check_worker(environment, runner)


def _check_worker(environment: Environment, runner: WorkerRunner) -> None:
    assert environment.parsed_options is not None
    options = environment.parsed_options
    if options.processes:  # or each worker would print, or write, an empty list of its own
        options.json, options.json_file = False, None
    try:
        take_other_classes(environment, TableUser)
    except CannotStart as error:
        logging.getLogger("rooms-harness").error("%s", error)
        runner.send_message("quit")
        sys.exit(ExitCode.CANNOT_START)

    def note_lost_master(**_: object) -> None:
        """Locust gives a silent master up as if the run had ended in good order."""
        heard_at = runner.last_heartbeat_timestamp
        if heard_at and time.time() - heard_at > runners.MASTER_HEARTBEAT_TIMEOUT:
            environment.process_exit_code = int(ExitCode.INCONCLUSIVE)

    environment.events.quitting.add_listener(note_lost_master)


def _join_as_master(environment: Environment, **_: object) -> None:
    runner = environment.runner
    assert runner is not None
    if not isinstance(runner, WorkerRunner):
        master = Master(environment, runner, TableUser, _counters[environment], WEB_FLAGS)
        if environment.web_ui is not None:
            Page(environment.web_ui, lambda: master.run)


safe_output()  # before the rest of the locustfile prints, and Locust's log takes hold of the streams
events.init_command_line_parser.add_listener(_add_flags)
events.init.add_listener(_join_as_worker)
events.init.add_listener(_join_as_master)
