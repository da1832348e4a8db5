"""What becomes of each flag, `User` attribute and event of Locust. `docs/locust.md` lists the same."""

from dataclasses import dataclass
from enum import Enum, auto


class Use(Enum):
    LOCUST = auto()  # it does what it does in Locust
    RUN = auto()  # the master makes it a part of the run
    OTHER_USERS = auto()  # it reaches only other users, so it is refused if there are none
    REFUSED = auto()


@dataclass(frozen=True)
class Decision:
    use: Use
    why: str = ""  # for the refusal


def _all(names: str, use: Use, why: str = "") -> dict[str, Decision]:
    return dict.fromkeys(names.split(), Decision(use, why))


FLAGS = {
    **_all("--help --version --locustfile --config --config-users --list user_classes", Use.LOCUST),
    **_all("--show-task-ratio --show-task-ratio-json --profile", Use.LOCUST),
    **_all("--headless --headful --autostart --autoquit --web-host --web-host-display-name", Use.LOCUST),
    **_all("--web-port --web-base-path --web-login --tls-cert --tls-key --build-path", Use.LOCUST),
    **_all("--master --master-bind-host --master-bind-port --expect-workers", Use.LOCUST),
    **_all("--expect-workers-max-wait --worker --master-host --master-port --processes", Use.LOCUST),
    **_all("--csv --csv-full-history --html --json --json-file --print-stats --only-summary", Use.LOCUST),
    **_all("--reset-stats --skip-log-setup --loglevel --logfile --otel", Use.LOCUST),
    **_all("--host --users --spawn-rate --run-time", Use.RUN),
    **_all("--tags --exclude-tags", Use.OTHER_USERS, "a table has no tasks to pick from, but see --only"),
    **_all("--equal-weights", Use.OTHER_USERS, "kinds of table are mixed by TableKind.weight"),
    **_all("--stop-timeout", Use.OTHER_USERS, "tables play their hands out in any case"),
    **_all("--exit-code-on-error", Use.REFUSED, "the exit code is the verdict, but see --allow"),
    **_all("--class-picker", Use.REFUSED, "a run has one scenario, so name its class on the command line"),
    **_all("--enable-rebalancing", Use.REFUSED, "a worker that joins during a run gets no engine"),
    **_all("--web-auth --legacy-ui --slave --expect-slaves", Use.REFUSED, "Locust has dropped it"),
}

# On a TableUser. Another user has them as in Locust, but for those in `DROPPED_ATTRIBUTES`.
DROPPED_ATTRIBUTES = _all(
    "min_wait max_wait wait_function", Use.REFUSED, "Locust has dropped it for wait_time"
)
ATTRIBUTES = {
    **_all("abstract on_start on_stop run start stop group greenlet json fullname", Use.LOCUST),
    **_all("host weight", Use.RUN),
    **_all("fixed_count", Use.REFUSED, "the number of tables is Scenario(tables=…)"),
    **_all("wait_time wait", Use.REFUSED, "bots think for Scenario(think=…)"),
    **_all("tasks", Use.REFUSED, "a table only plays, so give the tasks a User class of their own"),
    **_all("context", Use.REFUSED, "the tables' calls fire no request event"),
    **DROPPED_ATTRIBUTES,
}

EVENTS = {
    **_all("init init_command_line_parser test_start spawning_complete reset_stats", Use.LOCUST),
    **_all("worker_connect report_to_master worker_report heartbeat_sent heartbeat_received", Use.LOCUST),
    **_all("cpu_warning usage_monitor", Use.LOCUST),
    **_all("user_error test_stopping test_stop quitting quit", Use.RUN),
    **_all("request", Use.OTHER_USERS, "the tables' calls do not fire it, but are in environment.stats"),
}
