import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.base.errors import CannotStart
from harness.formats.server import ServerSample
from harness.target.metrics import MetricsPage, ServerSampler, metrics_address
from harness.target.metrics_page import MOST_PAGE_BYTES, read_sample
from tests.support import cli

BODY = b"process_cpu_seconds_total 1.5\nprocess_resident_memory_bytes 2.097152e+06\ntohe_rooms_open 3\n"

DOTNET_PAGE = b"""# TYPE dotnet_collection_count_total counter
dotnet_collection_count_total{generation="0"} 90
dotnet_collection_count_total{generation="1"} 20
dotnet_collection_count_total{generation="2"} 3
process_working_set_bytes 209715200
dotnet_total_memory_bytes 5.24288E+07
system_runtime_dotnet_thread_pool_queue_length 400
system_runtime_threadpool_queue_length 7
npgsql_db_client_connection_count{db_client_connection_pool_name="a b",db_client_connection_state="idle"} 6
npgsql_db_client_connection_count{db_client_connection_pool_name="a b",db_client_connection_state="used"} 4
npgsql_db_client_connection_max{db_client_connection_pool_name="a b"} 10
tohe_rooms_connected 12
tohe_database_up 0
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.thawed.wait(30)
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body, server.thawed = [], 200, BODY, threading.Event()
        server.thawed.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.thawed.set()
        server.shutdown()


@pytest.fixture
def sampler(server):
    with closing(
        ServerSampler(MetricsPage(f"http://127.0.0.1:{server.server_port}/metrics", None))
    ) as sampler:
        yield sampler


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        *(
            (it, "metrics")
            for it in ("localhost:9464", "9464", " 'http://LOCALHOST:9464/' ", ":9464/metrics/")
        ),
        ("localhost:9464?token=a/b", "metrics"),
        ("http://localhost:9464/api/metrics?token=a", "api/metrics"),
    ],
)
def test_an_address_as_people_type_it(typed, path):
    assert metrics_address(typed, allow_remote=False) == f"http://localhost:9464/{path}"


@pytest.mark.parametrize(
    ("typed", "cause"), [("", "empty"), ("localhost:0", "port"), ("a.example", "allow-remote")]
)
def test_a_wrong_or_remote_address_is_refused(typed, cause):
    with pytest.raises(CannotStart, match=f"^--server-metrics: .*{cause}"):
        metrics_address(typed, allow_remote=False)


@pytest.mark.parametrize(
    ("body", "sample"),
    [
        (BODY.replace(b"\n", b"\r\n"), ServerSample(1.5, 2, 3)),
        (
            b'process_cpu_time_seconds_total{state="user"} 2 17\n'
            b'process_cpu_time_seconds_total{state="system"} 1',
            ServerSample(cpu_s=3),
        ),
        (b'\xff\ntohe_rooms_open{a="\ntohe_rooms_open\nprocess_cpu_seconds_total NaN\n', ServerSample()),
        (b"tohe_rooms_opened_total 9\nprocess_working_set_bytes +Inf", ServerSample()),
        (b"# padding\n" * 400_000 + b"tohe_rooms_open 1", ServerSample(rooms_open=1)),
        (DOTNET_PAGE, ServerSample(None, 200, None, 50, 90, 3, 7, 4, 10, connections=12, database_up=False)),
    ],
    ids=["crlf", "labels", "garbage", "other series", "4 MB", "prometheus-net"],
)
def test_reading_a_sample(body, sample):
    assert read_sample(body) == sample


def test_a_frozen_server_gives_no_sample_and_sampling_goes_on_after_it(server, sampler):
    sampler.start(warn=pytest.fail)
    server.thawed.clear()
    assert sampler.take() == ServerSample(1.5, 2, 3)
    cli.wait_for(lambda: len(server.asked) == 2)
    assert sampler.take() is None
    server.body = b"# padding\n" * 100_000 + b"tohe_rooms_open 4\n"
    server.thawed.set()
    assert cli.wait_for(sampler.take) == ServerSample(rooms_open=4)


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (302, BODY, "redirect"),
        (200, b"<html>", "no series"),
        (200, BODY + b"#" * MOST_PAGE_BYTES, "over 8 MiB"),
    ],
    ids=["redirect", "html", "too long"],
)
def test_a_useless_answer_is_a_warning_and_a_later_good_one_counts(server, sampler, status, body, cause):
    server.status, server.body, warnings = status, body, []
    sampler.start(warnings.append)
    assert len(warnings) == 1 and cause in warnings[0]
    server.status, server.body = 200, BODY
    assert cli.wait_for(sampler.take).rooms_open == 3
    assert set(server.asked) == {"/metrics"}


def test_a_run_passes_with_a_warning_if_the_metrics_cannot_be_read(tmp_path, server):
    server.status = 503
    run = cli.run(tmp_path, "--hands", "4", "--server-metrics", f"127.0.0.1:{server.server_port}")
    assert run.code == 0, run
    assert any("could not be read at the start: it answered 503" in it for it in run.summary["warnings"])
