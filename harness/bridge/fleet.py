"""Reaches the engines through Locust's own workers and messages."""

import queue
import uuid

import gevent
from locust.rpc import Message
from locust.runners import STATE_MISSING, STATE_RUNNING, STATE_SPAWNING, MasterRunner, Runner

from harness.bridge.relay import TO_ENGINE
from harness.formats.messages import Command, Plan, decode_report, encode
from harness.master.fleet import Envelope

MOST_QUEUED_REPORTS = 10_000


class LocustFleet:
    """The workers that are connected when a run starts. One that comes later gets no engine."""

    def __init__(self, runner: Runner) -> None:
        self._inbox: queue.Queue[Envelope] = queue.Queue(MOST_QUEUED_REPORTS)
        self._runner = runner
        self._run = uuid.uuid4().hex  # keeps the late lines of an earlier run out
        self._own_targets = {0, runner.target_user_count}
        self.workers = ["local"]
        if isinstance(runner, MasterRunner):
            present = [worker.id for worker in runner.clients.all if worker.state != STATE_MISSING]
            self.workers = sorted(present, key=runner.get_worker_index)

    @property
    def size(self) -> int:
        return len(self.workers)

    @property
    def test_is_running(self) -> bool:
        return self._runner.state in (STATE_SPAWNING, STATE_RUNNING)

    @property
    def tables_wanted(self) -> int:
        return self._runner.target_user_count

    @property
    def tables_started(self) -> int:
        return self._runner.user_count

    @property
    def set_by_user(self) -> bool:
        return self._runner.environment.shape_class is not None or self.tables_wanted not in self._own_targets

    @property
    def has_unread(self) -> bool:
        return not self._inbox.empty()

    def take(self, timeout_s: float) -> Envelope | None:
        try:
            return self._inbox.get(timeout=timeout_s)
        except queue.Empty:
            return None

    def send(self, engine: int, command: Command) -> None:
        data = {"run": self._run, "starts": isinstance(command, Plan), "line": encode(command)}
        self._runner.send_message(TO_ENGINE, data, self.workers[engine])

    def receive(self, message: Message) -> None:
        if message.data["run"] == self._run and message.node_id in self.workers:
            report = decode_report(line) if (line := message.data["line"]) else None
            self._inbox.put(Envelope(self.workers.index(message.node_id), report, *message.data["use"]))

    def is_missing(self, engine: int) -> bool:
        # A worker that only misses heartbeats may be busy; if it is dead, its engine falls silent.
        if not isinstance(self._runner, MasterRunner):
            return False
        worker = self._runner.clients.get(self.workers[engine])
        return worker is None or worker.heartbeat < -5

    def set_tables(self, tables: int, per_second: float) -> None:
        self._own_targets.add(tables)
        gevent.spawn(self._runner.start, tables, per_second)
