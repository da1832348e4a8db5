"""The Locust user of a scenario, and the listeners that it brings."""

from typing import Any, ClassVar

import gevent.event
from locust import User, events, task
from locust.argument_parser import LocustArgumentParser
from locust.env import Environment
from locust.runners import MasterRunner, WorkerRunner

from harness.bridge.master import Master
from harness.bridge.relay import Relay
from harness.bridge.web import Page
from harness.config.flags import add_run_flags
from harness.scenario import Scenario

# Whoever reaches Locust's page may change these. Flags that name commands, files or other hosts stay off it.
WEB_FLAGS = ("hands", "think", "seed")
_relays: dict[Environment, Relay] = {}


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


def _add_flags(parser: LocustArgumentParser) -> None:
    def web(flag: str) -> dict[str, Any]:
        return {"default": ""} if flag in WEB_FLAGS else {"include_in_web_ui": False}

    add_run_flags(parser.add_argument, web)
    parser.set_defaults(web_host="127.0.0.1")


def _join(environment: Environment, **_: object) -> None:
    runner = environment.runner
    assert runner is not None
    if not isinstance(runner, MasterRunner):
        _relays[environment] = Relay(environment, runner)
    if not isinstance(runner, WorkerRunner):
        scenarios = [user.scenario for user in environment.user_classes if hasattr(user, "scenario")]
        master = Master(environment, runner, scenarios, WEB_FLAGS)
        if environment.web_ui is not None:
            Page(environment.web_ui, lambda: master.run)


events.init_command_line_parser.add_listener(_add_flags)
events.init.add_listener(_join)
