"""A Locust worker's part for the other users: keeps as many as it is told to, and counts their requests."""

from collections import defaultdict
from typing import Any

import gevent
import msgspec
from gevent.pool import Group
from locust import User
from locust.env import Environment
from locust.rpc import Message
from locust.runners import Runner
from locust.user.task import LOCUST_STATE_RUNNING

from botclients.user_code import describe_mistake
from harness.base.limits import limit_behind
from harness.bridge.classes import keep_tagged_tasks
from harness.bridge.listeners import listeners
from harness.formats.other_users import OtherUsers

TO_USERS = "rooms_harness_users_order"
FROM_USERS = "rooms_harness_users_count"
# For `on_stop`, which may make requests of its own.
ON_STOP_S = 5.0


class Order(msgspec.Struct):
    """Each is answered with what has been counted since the one before."""

    run: str
    users: dict[str, int]  # by class
    hosts: dict[str, str]
    tags: list[str] | None
    exclude_tags: list[str] | None
    stop_timeout_s: float
    last: bool


class Count(msgspec.Struct):
    run: str
    figures: OtherUsers
    listener_raised: bool
    last: bool


class RequestCounter:
    """Hears the request events of this process, which the tables' calls never fire."""

    def __init__(self, environment: Environment) -> None:
        self._figures = OtherUsers()
        environment.events.request.add_listener(self._note_request)
        environment.events.user_error.add_listener(self.note_error)

    def take(self) -> OtherUsers:
        figures, self._figures = self._figures, OtherUsers()
        return figures

    def note_error(self, exception: BaseException, **_: object) -> None:
        self._figures.merge(OtherUsers(errors=1, first_error=describe_mistake(exception)))

    def _note_request(self, request_type: str, name: str, exception: object = None, **_: object) -> None:
        self._figures.requests += 1
        if isinstance(exception, BaseException) and (limit := limit_behind(exception)) is not None:
            self._figures.limit = str(limit)
        elif exception:
            why = str(exception) or type(exception).__name__
            self._figures.add_failures(f"{request_type} {name}", why)


class WorkerUsers:
    def __init__(self, environment: Environment, runner: Runner, counter: RequestCounter) -> None:
        self._environment, self._runner, self._counter = environment, runner, counter
        self._users: dict[str, list[User]] = defaultdict(list)
        self._greenlets = Group()
        runner.register_message(TO_USERS, self._obey, concurrent=True)
        # The master's last order does not come if this worker is stopped by itself.
        environment.events.test_stop.add_listener(lambda **_: self._stop_all(0))

    def _obey(self, msg: Message, **_: object) -> None:
        order = msgspec.convert(msg.data, Order)
        if order.last:
            self._stop_all(order.stop_timeout_s)
        else:
            for name, wanted in order.users.items():
                self._keep(name, wanted, order)
        figures = self._counter.take()
        figures.users = {name: len(users) for name, users in self._users.items()}
        count = Count(order.run, figures, listeners.raised, order.last)
        self._runner.send_message(FROM_USERS, msgspec.to_builtins(count))

    def _keep(self, name: str, wanted: int, order: Order) -> None:
        users = self._users[name]
        while len(users) > wanted:
            gevent.spawn(_stop, users.pop(), order.stop_timeout_s)
        try:
            while len(users) < wanted:
                users.append(self._start(name, order))
        except Exception as error:
            self._counter.note_error(error)

    def _start(self, name: str, order: Order) -> User:
        available: dict[str, Any] = self._environment.available_user_classes or {}
        if name not in available:
            raise LookupError(f"a worker's locustfile has no {name}")
        user_class = available[name]
        user_class.host = order.hosts[name]
        keep_tagged_tasks(user_class, order.tags, order.exclude_tags)
        user: User = user_class(self._environment)
        user.start(self._greenlets)
        return user

    def _stop_all(self, timeout_s: float) -> None:
        users = [user for users in self._users.values() for user in users]
        self._users.clear()
        gevent.joinall([gevent.spawn(_stop, user, timeout_s) for user in users])


def _stop(user: User, timeout_s: float) -> None:
    """A user may finish its task for `timeout_s`."""
    greenlet = user.greenlet
    if timeout_s and user._state == LOCUST_STATE_RUNNING:
        user.stop(force=False)
        greenlet.join(timeout_s)
    greenlet.kill(timeout=ON_STOP_S)
