"""The dashboards' queries, worked out by Prometheus's own engine from written series."""

import json
from collections import defaultdict

from tests.support.prometheus import Scrape, dashboard_queries, promtool

QUERIES = dashboard_queries()
MIB = 2**20
REQUESTS = "microsoft_aspnetcore_hosting_http_server_request_duration"
BOUNDS = (
    "0.005",
    "0.01",
    "0.025",
    "0.05",
    "0.075",
    "0.1",
    "0.25",
    "0.5",
    "0.75",
    "1",
    "2.5",
    "5",
    "7.5",
    "10",
)
POOL = 'db_client_connection_pool_name="Host=postgres;Database=tohe;Username=tohe"'


def requests(route, status, count, seconds):
    labels = (
        f'http_request_method="GET",http_response_status_code="{status}",http_route="{route}",'
        'network_protocol_version="1.1",url_scheme="http"'
    )
    yield f"{REQUESTS}_sum{{{labels}}} {count * seconds}"
    yield f"{REQUESTS}_count{{{labels}}} {count}"
    for bound in (*BOUNDS, "+Inf"):
        yield f'{REQUESTS}_bucket{{{labels},le="{bound}"}} {count * (seconds <= float(bound))}'


def platform_page(at_s):
    """As prometheus-net 8.2 has it: a meter's name comes first, and its counters have no `_total`."""
    lines = [
        f"process_cpu_seconds_total {0.5 * at_s}",
        "process_start_time_seconds 10",
        f"process_working_set_bytes {300 * MIB}",
        f"process_private_memory_bytes {350 * MIB}",
        f"dotnet_total_memory_bytes {80 * MIB}",
        *(f'dotnet_collection_count_total{{generation="{n}"}} {at_s * (3 - n)}' for n in range(3)),
        f"system_runtime_dotnet_gc_pause_time {0.02 * at_s}",
        "system_runtime_threadpool_queue_length 7",
        "system_runtime_dotnet_thread_pool_queue_length 90",
        "system_runtime_dotnet_thread_pool_thread_count 12",
        f'npgsql_db_client_connection_count{{{POOL},db_client_connection_state="idle"}} 2',
        f'npgsql_db_client_connection_count{{{POOL},db_client_connection_state="used"}} 6',
        f"npgsql_db_client_connection_max{{{POOL}}} 10",
        *("tohe_database_up 1", "tohe_rooms_open 5", "tohe_rooms_playing 4", "tohe_rooms_connected 20"),
        f"# TYPE {REQUESTS} histogram",
        *requests("/api/rooms/{id:guid}", 200, 9 * at_s, 0.02),
        *requests("/api/rooms/{id:guid}", 500, at_s, 0.02),
        *requests("/api/rooms/hub", 101, 5 * at_s, 600),
    ]
    return "\n".join(lines) + "\n"


# The sum of each query's series, after a minute. All requests but the hub's lie between 10 and 25 ms.
EXPECTED = {
    ("Open rooms", "server"): 5,
    ("Rooms with a hand in play", "server"): 4,
    ("Connected players", "server"): 20,
    ("CPU, in cores", "server"): 0.5,
    ("Memory", "server"): 300 * MIB,
    ("Memory", "server's managed heap"): 80 * MIB,
    ("Up", "server's metrics"): 1,
    ("Up", "database"): 1,
    ("Time since the server started", "server"): 50,
    ("Request time, by the server's own clock", "p50"): 0.0175,
    ("Request time, by the server's own clock", "p95"): 0.02425,
    ("Request time, by the server's own clock", "p99"): 0.02485,
    ("Request time by route, p95", "{{http_route}}"): 0.02425,
    ("Requests by status", "{{http_response_status_code}}"): 10,
    ("Database connections", "{{db_client_connection_state}}"): 8,
    ("Database connections", "the pool's limit"): 10,
    ("Garbage collections", "generation {{generation}}"): 6,
    ("Time paused for collections", "paused"): 0.02,
    ("Thread pool", "items waiting"): 7,
    ("Thread pool", "threads"): 12,
}


def evaluate(tmp_path, interval_s, series, expected):
    """`expected` has a query, a time and the sum of the query's series then."""
    checks = [
        {
            "expr": f"abs(sum({query}) - {value}) < bool 1e-6",
            "eval_time": f"{at_s}s",
            "exp_samples": [{"labels": "{}", "value": 1}],
        }
        for query, at_s, value in expected
    ]
    inputs = [{"series": name, "values": " ".join(map(str, values))} for name, values in series.items()]
    case = {"interval": f"{interval_s}s", "input_series": inputs, "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(json.dumps({"tests": [case]}))
    return promtool("test", "rules", tmp_path / "test.yml")


def test_every_query_of_the_server_gives_its_figure_from_the_platforms_page(tmp_path):
    assert {name for name, query in QUERIES.items() if 'job="server"' in query} == EXPECTED.keys()
    series = defaultdict(list)
    for at_s in range(0, 61, 5):
        for sample in Scrape(f"up 1\n{platform_page(at_s)}").samples:
            labels = ",".join(
                f'{name}="{value}"' for name, value in {"job": "server", **sample.labels}.items()
            )
            series[f"{sample.name}{{{labels}}}"].append(sample.value)
    expected = [(QUERIES[name], 60, value) for name, value in EXPECTED.items()]
    assert "SUCCESS" in evaluate(tmp_path, 5, series, expected)


def test_a_short_runs_deploy_is_marked_however_the_steps_fall(tmp_path):
    """The run ends 26 s after its deploy. One of 60 s steps falls in the minute that follows the deploy."""
    series = {'rooms_harness_last_deploy_time_seconds{job="cli",kind="kill"}': ["_x100", "99x25", "stale"]}
    expected = [(QUERIES["marks"], at_s, 99_000) for at_s in (*range(100, 160), 1500)]
    assert "SUCCESS" in evaluate(tmp_path, 1, series, expected)
