"""Each feature of Locust is decided, and what a run would ignore is refused before it starts."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness.formats.other_users import MOST_FAILED_REQUESTS, OtherUsers

ROOT = Path(__file__).parents[3]
FILE = """
from locust import *
from harness.bridge import TableUser
from harness.scenario import *

class Tables(TableUser):
    scenario = Scenario(name="tables", tables=1, hands=1, think=(0, 0))
"""
OTHER = "class Other(HttpUser):\n    @task\n    def look(self): ...\n"
SHAPE = "class Shape(LoadTestShape):\n    def tick(self): return {}\n"
# The rest of the locustfile, Locust's flags, and what the refusal says.
REFUSED = {
    "tags": ("", "--tags checkout", "--tags is refused with no User class but the TableUser"),
    "stop timeout": ("", "-s 5", "--stop-timeout is refused"),
    "exit code": (OTHER, "--exit-code-on-error 0", "--exit-code-on-error is refused"),
    "tags that leave no task": (OTHER, "--tags checkout", "Other has no task with these tags"),
    "two counts": ("", "-u 2 --tables 3", "--users stands for --tables"),
    "two lengths": ("", "-t 1m --duration 61", "--run-time stands for --duration"),
    "only the ramps of flags that agree": (
        "",
        "-t 1m --duration 1m -H localhost:PORT --target http://localhost:PORT -r 1 --ramp 0",
        "--spawn-rate and --ramp",
    ),
    "only the count on a worker": (
        "",
        "--worker --master-port PORT --otel --equal-weights --tables 3",
        "--tables is refused on a worker",
    ),
    "two ramps": ("", "-r 1 --ramp 0", "--spawn-rate and --ramp"),
    "flag on a worker": ("", "--worker --master-port PORT -u 3", "--users is refused on a worker"),
    "wait time": ("    wait_time = between(1, 2)", "", "Tables.wait_time is refused"),
    "task": ("    @task\n    def more(self): ...", "", "Tables.tasks is refused"),
    "configured count": (
        "",
        '--config-users {"user_class_name":"Tables","fixed_count":3}',
        "Tables.fixed_count is refused",
    ),
    "dropped attribute": (OTHER + "    min_wait = 5", "", "Other.min_wait is refused"),
    "request listener": ("events.request.add_listener(lambda **_: 0)", "", "events.request is refused"),
    "init listener": ("events.init.add_listener(lambda **_: 1 / 0)", "", "an init listener"),
    "guarded host": ("    host = GUARDED", "", "--allow-remote"),
    "guarded host of another": (
        OTHER + "    host = GUARDED",
        "",
        "Other.host: tohe-uat-api",
    ),
    "guarded host with a query": (OTHER + "    host = GUARDED + '?by=me@localhost'", "", "Other.host: tohe"),
    "shape and users": (SHAPE.format("2, 1"), "-u 3", "Shape sets the number of tables"),
    "empty shape": (SHAPE.format("None"), "", "Shape ended before it had asked for a table"),
    "shape that raises": (SHAPE.format("1 / 0"), "", "Shape raised ZeroDivisionError"),
    "shape of classes": (OTHER + SHAPE.format("1, 1, [Other]"), "", "Shape picks user classes"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder, starts = tmp_path_factory.mktemp("features"), {}
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        port = ours.getsockname()[1]
        # The guard refuses this name, which would lead only to the test's own socket.
        guarded = f"http://tohe-uat-api.localhost:{port}"
        for number, (name, (rest, flags, _)) in enumerate(REFUSED.items()):
            (folder / f"file{number}.py").write_text(f"GUARDED = {guarded!r}" + FILE + rest)
            starts[name] = ["-f", f"file{number}.py", "--headless", *flags.replace("PORT", str(port)).split()]
        command = [sys.executable, "-P", ROOT / "tests/support/locust_features.py", json.dumps(starts)]
        return json.loads(subprocess.check_output(command, cwd=folder, stdin=subprocess.DEVNULL, timeout=150))


@pytest.mark.parametrize("kind", ["flags", "attributes", "events"])
def test_all_of_locust_is_decided_and_in_the_manual(answers, kind):
    decided, offered = answers[kind]
    assert set(decided) == set(offered)
    manual = (ROOT / "docs/locust.md").read_text(encoding="utf-8")
    assert [name for name in decided if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_be_ignored_is_refused(answers, name):
    code, output = answers["starts"][name]
    assert code == 2 and REFUSED[name][2] in output, output


def test_failed_requests_are_all_counted_under_a_bounded_number_of_names():
    figures = OtherUsers()
    for room in range(100):
        figures.add_failures(f"GET /rooms/{room}", "404")
    assert (figures.failures, len(figures.failed)) == (100, MOST_FAILED_REQUESTS + 1)
