"""The master's part for the other users: shares them out among the workers, and records what they did."""

import math
import re
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import gevent
import msgspec
from locust import User
from locust.env import Environment
from locust.rpc import Message

from botclients.guard import require_local
from harness.base.errors import CannotStart
from harness.bridge.classes import UserClasses, keep_tagged_tasks, speaks_http
from harness.bridge.fleet import LocustFleet
from harness.bridge.listeners import LISTENER_RAISED, listeners
from harness.bridge.refusals import listened_to
from harness.bridge.worker_users import ON_STOP_S, TO_USERS, Count, Order, RequestCounter
from harness.formats.other_users import OtherUsers
from harness.formats.summary import Ground, Reason
from harness.master.recorder import Recorder
from harness.master.server import Server

ORDER_EVERY_S = 0.25
POLL_S = 0.01
LAST_COUNT_S = ON_STOP_S + 10
# A request that a deploy broke is counted a little after it failed.
AFTER_DEPLOY_S = 2.0


def check_other_users(classes: UserClasses, tags: list[str] | None, exclude_tags: list[str] | None) -> None:
    for user in classes.others:
        keep_tagged_tasks(user, tags, exclude_tags)
        if not user.tasks:
            left = " with these tags" if tags or exclude_tags else ""
            raise CannotStart(f"{user.__name__} has no task{left}: give it one, or abstract = True")


def own_hosts(classes: UserClasses, allow_remote: bool) -> dict[str, str]:
    """Returns the hosts that the other classes name. The guard of the run's target holds for them too."""
    for name, host in classes.hosts.items():
        # Such a user may speak any protocol, so only the machine and the port are looked at.
        address = re.split("[/?#]", str(host).split("://", 1)[-1])[0].rpartition("@")[2]
        try:
            require_local(address, allow_remote)
        except CannotStart as error:
            raise CannotStart(f"{name}.host: {error}") from error
    return classes.hosts


def _warnings(environment: Environment) -> Iterator[str]:
    if environment.reset_stats:
        yield "--reset-stats resets only Locust's statistics, and the verdict is of the whole run"
    for event in listened_to(environment):
        yield f"events.{event} is fired for the other users only, and not for the tables"


class OtherUsersOfRun:
    def __init__(
        self,
        environment: Environment,
        classes: UserClasses,
        hosts: dict[str, str],
        fleet: LocustFleet,
        counter: RequestCounter,
    ) -> None:
        self._environment, self._classes, self._hosts = environment, classes, hosts
        self._fleet, self._counter = fleet, counter
        self._run = uuid.uuid4().hex  # keeps the late counts of an earlier run out
        self.figures = OtherUsers()
        self._running: dict[str, dict[str, int]] = {}  # by worker, then by class
        self._ended: set[str] = set()
        self._listener_raised = False
        self._deploying: Callable[[], bool] = lambda: False
        self._excused_until = -math.inf
        self._stand_in_failure: Callable[[], Reason | None] = lambda: None

    @contextmanager
    def playing(self, server: Server, recorder: Recorder, deploying: Callable[[], bool]) -> Iterator[None]:
        self._deploying, self._stand_in_failure = deploying, server.failure
        for name, host in self._hosts.items():
            if host.rstrip("/") != server.url:
                recorder.warn(f"{name} has a host of its own, which is not named as the tables' server is")
        self._hosts = {user.__name__: server.url for user in self._classes.others} | self._hosts
        for text in _warnings(self._environment):
            recorder.warn(text)
        ordering = gevent.spawn(self._keep_ordering)
        try:
            yield
        finally:
            ordering.kill()
            self._order(last=True)
        self._await_last_counts()
        self._add(self._counter.take())  # a master's own listeners may have made requests
        for reason in self._doubts():
            recorder.doubt(reason)

    def receive(self, message: Message) -> None:
        count = msgspec.convert(message.data, Count)
        if count.run != self._run:
            return
        self._add(count.figures)
        self._listener_raised |= count.listener_raised
        self._running[message.node_id] = count.figures.users
        now = sum(map(Counter, self._running.values()), Counter[str]())
        self.figures.users = dict(Counter(self.figures.users) | now)
        if count.last:
            self._ended.add(message.node_id)

    def _add(self, figures: OtherUsers) -> None:
        if self._stand_in_failure() is not None:  # which is no fault of a server's
            return
        if self._deploying():
            self._excused_until = time.monotonic() + AFTER_DEPLOY_S
        if time.monotonic() < self._excused_until:
            figures.excused, figures.failed = figures.failures, []
        self.figures.merge(figures)

    def _keep_ordering(self) -> None:
        while self._classes.others:
            # Once the test is running, the workers' `test_start` listeners have been called.
            started = self._fleet.test_is_running
            if started:
                self._order(last=False)
            gevent.sleep(ORDER_EVERY_S if self._running else POLL_S)

    def _wanted(self, user: type[User]) -> int:
        per_table = user.weight / self._classes.table.weight
        return user.fixed_count or math.ceil(round(self._fleet.tables_started * per_table, 6))

    def _order(self, last: bool) -> None:
        environment, workers = self._environment, self._fleet.workers
        assert environment.runner is not None and environment.parsed_options is not None
        tags, exclude_tags = environment.parsed_options.tags, environment.parsed_options.exclude_tags
        wanted = {user.__name__: self._wanted(user) for user in self._classes.others}
        for place, worker in enumerate(workers):
            share = {name: len(range(place, number, len(workers))) for name, number in wanted.items()}
            order = Order(self._run, share, self._hosts, tags, exclude_tags, environment.stop_timeout, last)
            environment.runner.send_message(TO_USERS, msgspec.to_builtins(order), worker)

    def _await_last_counts(self) -> None:
        give_up_at = time.monotonic() + self._environment.stop_timeout + LAST_COUNT_S
        while time.monotonic() < give_up_at and not all(
            worker in self._ended or self._fleet.is_missing(place)
            for place, worker in enumerate(self._fleet.workers)
        ):
            gevent.sleep(POLL_S)

    def _doubts(self) -> Iterator[Reason]:
        others = self._classes.others
        if self._listener_raised or listeners.raised:
            yield LISTENER_RAISED
        if others and len(self._ended) < self._fleet.size:
            yield Reason(Ground.GENERATOR, "a worker's last count of the other users never came")
        elif not self.figures.requests and any(map(speaks_http, others)):
            yield Reason(Ground.COVERAGE, "the other users finished no request")
