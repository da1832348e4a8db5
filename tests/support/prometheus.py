"""A real Prometheus on the shipped config, and the means to read metrics without one."""

import json
import re
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness.target.embedded import reserve_port
from tests.support.cli import wait_for

DASHBOARDS = Path(__file__).parents[2] / "dashboards"
SHIPPED_PORTS = {"9646": "canary", "9647": "cli", "9465": "server"}


def dashboard_queries():
    """Each query, under its panel's title and its legend. The deploy marks' is under "marks"."""
    found = {}
    for file in sorted(DASHBOARDS.glob("grafana/dashboards/*.json")):
        board = json.loads(file.read_text())
        found["marks"] = board["annotations"]["list"][0]["expr"]
        for panel in board["panels"]:
            found |= {(panel["title"], it["legendFormat"]): it["expr"] for it in panel["targets"]}
    return {
        name: query.replace("$job", "(canary|cli)").replace("$__rate_interval", "20s")
        for name, query in found.items()
    }


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def promtool(*arguments, text=None):
    done = subprocess.run(
        [program("promtool"), *map(str, arguments)], input=text, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def fetch(url):
    """The body, or nothing while the server is not up."""
    try:
        with urlopen(url, timeout=20) as answer:
            return answer.read().decode()
    except OSError:
        return ""


class Scrape:
    def __init__(self, text):
        self.text = text
        self.families = list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def named(self, name, **labels):
        return [
            it
            for it in self.samples
            if it.name == f"rooms_harness_{name}" and labels.items() <= it.labels.items()
        ]

    def total(self, name, **labels):
        return sum(it.value for it in self.named(name, **labels))


class Prometheus:
    def __init__(self, url):
        self.url = url

    def _ask(self, path, **parameters):
        body = fetch(f"{self.url}/api/v1/{path}?{urlencode(parameters)}")
        return json.loads(body)["data"]["result"] if body else []

    def by(self, label, query):
        return {it["metric"].get(label): float(it["value"][1]) for it in self._ask("query", query=query)}

    def value(self, query):
        return self.by(None, f"sum({query})").get(None)

    def history(self, query, seconds=120):
        """Each series' values, a second apart."""
        now = time.time()
        found = self._ask("query_range", query=query, start=now - seconds, end=now, step=1)
        return [[float(value) for _, value in series["values"]] for series in found]


class LocalPrometheus(Prometheus):
    """Each job is scraped on a port of the test's own, in `ports`."""

    def __init__(self, folder, held):
        self.ports = {job: reserve_port(held) for job in SHIPPED_PORTS.values()}
        self._config = folder / "prometheus.yml"
        self._write_config()
        shutil.copy(DASHBOARDS / "prometheus/alerts.yml", folder)
        address = f"127.0.0.1:{reserve_port(held)}"
        super().__init__(f"http://{address}")
        files = [f"--config.file={self._config}", f"--storage.tsdb.path={folder / 'data'}"]
        self._process = subprocess.Popen([program("prometheus"), *files, f"--web.listen-address={address}"])
        held.callback(self._process.wait)
        held.callback(self._process.kill)
        wait_for(lambda: self.value('up{job="cli"}') is not None)

    def move(self, job, port):
        self.ports[job] = port
        self._write_config()
        self._process.send_signal(signal.SIGHUP)

    def _write_config(self):
        shipped = (DASHBOARDS / "prometheus/prometheus.yml").read_text()
        self._config.write_text(
            re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(self.ports[SHIPPED_PORTS[port[0]]]), shipped)
        )


@contextmanager
def running_prometheus(folder):
    """Yields once it has begun to scrape."""
    with ExitStack() as held:
        yield LocalPrometheus(folder, held)
