import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from urllib.request import Request, urlopen

import pytest

from harness.base.errors import CannotStart
from harness.base.shipped import shipped
from harness.outputs.endpoint import LONGEST_WAIT_S, MOST_CONNECTIONS, MOST_SCRAPERS, Audience, Endpoint
from harness.outputs.metrics import Reading, RunCollector
from harness.target.embedded import reserve_port
from tests.support.cli import run, running, wait_for
from tests.support.prometheus import Scrape, fetch


@pytest.fixture
def port():
    with ExitStack() as held:
        yield reserve_port(held)


def scrape(port, host="127.0.0.1"):
    return Scrape(fetch(f"http://{host}:{port}/metrics"))


@pytest.mark.parametrize(
    ("visits", "ended_at", "wait_s"),
    [
        pytest.param([], 100, 0, id="nobody came"),
        pytest.param([], 4, 2, id="nobody came yet to a short run"),
        pytest.param([("curl", 50)], 100, 0, id="one look long ago"),
        pytest.param([("prom", 93), ("prom", 98)], 100, 10, id="until a regular is overdue"),
        pytest.param([("prom", 93), ("prom", 98), ("prom", 103)], 100, 0, id="it has the last values"),
        pytest.param([("prom", 10), ("prom", 15)], 100, 0, id="it stopped coming"),
        pytest.param(
            [("prom", 93), ("prom", 98), ("curl", 101)], 100, 10, id="another does not stand for it"
        ),
        pytest.param([("prom", 70)], 100, 32, id="Prometheus came once"),
        pytest.param([("prom", 39), ("prom", 99)], 100, LONGEST_WAIT_S, id="bounded"),
        pytest.param([("prom", 70), *((n, 71) for n in range(MOST_SCRAPERS))], 100, 0, id="a crowd"),
    ],
)
def test_how_long_the_last_values_stay(visits, ended_at, wait_s):
    audience = Audience(opened_at=0)
    for scraper, at in visits:
        audience.note(scraper, at, periodic=scraper == "prom")
    assert max(0, audience.awaited_until(ended_at) - ended_at) == wait_s


def test_it_serves_only_the_metrics_and_only_on_its_address(port):
    with closing(Endpoint(RunCollector(Reading), "127.0.0.1", port)):
        for _ in range(MOST_CONNECTIONS + 1):
            socket.create_connection(("127.0.0.1", port)).close()
        wait_for(lambda: scrape(port).named("actions_total"))
        assert not fetch(f"http://127.0.0.1:{port}/favicon.ico")
        assert not scrape(port, "127.0.0.2").text
    assert not scrape(port).text


def test_an_address_that_cannot_be_listened_on(port):
    with pytest.raises(CannotStart, match="cannot serve the metrics on 'ffff::1::1' port"):
        Endpoint(RunCollector(Reading), "ffff::1::1", port)


@pytest.mark.parametrize("flags", [(), ("--processes", 2)])
def test_a_port_in_use_is_one_line_before_anything_starts(tmp_path, flags):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run(tmp_path, "--metrics-port", taken.getsockname()[1], *flags)
    assert (done.code, done.stdout, done.out.exists()) == (2, "", False), done
    [line] = done.stderr.splitlines()
    assert "cannot serve the metrics" in line and "in use" in line


def test_plain_locust_serves_all_its_workers_from_zero_to_the_end(tmp_path, port):
    command = [sys.executable, "-m", "locust", "-f", shipped("scenarios") / "smoke.py", "--headless"]
    command += ["--metrics-port", str(port), "--bind", "127.0.0.2", "--hands", "6", "--processes", "2"]
    with ExitStack() as held:
        master_port = str(reserve_port(held))
        command += ["--master-bind-host", "127.0.0.1", "--master-bind-port", master_port]
        locust = subprocess.Popen([*command, "--master-port", master_port], cwd=tmp_path)
        held.callback(locust.terminate)
        seen = []

        def look():
            if (scraped := scrape(port, "127.0.0.2")).text:
                seen.append([scraped.total("hands_total", stage="finished"), scraped.total("running")])
            return locust.poll() is not None

        wait_for(look, 120)
    assert (locust.returncode, seen[0], seen[-1]) == (0, [0, 0], [6, 0])


def test_the_last_values_wait_for_prometheus_until_ctrl_c(tmp_path, port):
    url = f"http://127.0.0.1:{port}/metrics"
    with running(tmp_path, "--hands", 2, "--metrics-port", port) as harness:
        wait_for(lambda: fetch(url))
        urlopen(
            Request(url, headers={"X-Prometheus-Scrape-Timeout-Seconds": "10", "User-Agent": "P"})
        ).close()
        assert any("stay up for a last scrape, 45 s" in line for line in harness.process.stdout)
        assert scrape(port).total("hands_total", stage="finished") == 2
        harness.process.send_signal(signal.SIGINT)
        assert harness.finish(timeout=LONGEST_WAIT_S - 15).code == 0
