"""Builds the Grafana dashboards. After a change here, run `python dashboards/build.py`."""

import json
from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import LegendDisplayMode, LegendPlacement, TooltipDisplayMode
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DashboardLinkType,
    DataSourceRef,
    VariableOption,
)

FOLDER = Path(__file__).parent / "grafana" / "dashboards"
SOURCE = DataSourceRef(type_val="prometheus", uid="rooms-prometheus")
TAG = "rooms-harness"
JOBS = ["canary", "cli"]

REQUESTS = "microsoft_aspnetcore_hosting_http_server_request_duration"
# To ASP.NET Core a hub connection is one request, which lasts for as long as the phone stays.
NOT_THE_HUB = 'http_route!~"/api/rooms/hub.*"'
# Grafana asks for marks at steps, and a short run's series can come and go between two of them. So each step
# looks back further than the longest step, which is that of a view of all that Prometheus keeps.
MARK_LOOKBACK = "1h"

Query = tuple[str, str]  # the expression and its legend


def ours(name: str, *matchers: str) -> str:
    return "rooms_harness_" + name + "{" + ", ".join(['job=~"$job"', *matchers]) + "}"


def summed(expression: str, by: tuple[str, ...], note: str = "") -> Query:
    """Always by job too, so that a run on the host shows apart from the canary."""
    labels = ("job", *by)
    legend = " ".join([*("{{" + label + "}}" for label in labels), note]).strip()
    return f"sum by ({', '.join(labels)}) ({expression})", legend


def value(name: str, *by: str, where: tuple[str, ...] = (), note: str = "") -> Query:
    return summed(ours(name, *where), by, note)


def rate(name: str, *by: str, where: tuple[str, ...] = (), note: str = "") -> Query:
    return summed(f"rate({ours(name, *where)}[$__rate_interval])", by, note)


def quantile(percent: int, name: str, *by: str, where: tuple[str, ...] = ()) -> Query:
    buckets, legend = rate(f"{name}_bucket", *by, "le", where=where)
    # `>= 0` drops the NaN of an operation that was not used.
    return f"histogram_quantile({percent / 100}, {buckets}) >= 0", legend.replace("{{le}}", f"p{percent}")


def percentiles(name: str, *where: str) -> list[Query]:
    return [quantile(percent, name, where=where) for percent in (50, 95, 99)]


def mean_by_kind(name: str) -> Query:
    (total, legend), (count, _) = value(f"{name}_sum", "kind"), value(f"{name}_count", "kind")
    return f"{total} / ({count} > 0)", legend


def total_and_parts(name: str, *by: str) -> list[Query]:
    """For labels with many values, most of them zero."""
    parts, legend = value(name, *by)
    return [value(name, note="in all"), (f"{parts} > 0", legend)]


def theirs(name: str, *matchers: str) -> str:
    return name + "{" + ", ".join(['job="server"', *matchers]) + "}"


def server(name: str, legend: str) -> Query:
    return theirs(name), legend


def first_of(*names: str) -> str:
    return " or ".join(map(theirs, names))


def server_rate(name: str, *matchers: str) -> str:
    return f"rate({theirs(name, *matchers)}[$__rate_interval])"


def request_time(percent: int, by: str = "") -> str:
    labels = f"{by}, le" if by else "le"
    buckets = f"sum by ({labels}) ({server_rate(f'{REQUESTS}_bucket', NOT_THE_HUB)})"
    return f"histogram_quantile({percent / 100}, {buckets}) >= 0"


def panel(title: str, unit: str, *queries: Query, about: str = "") -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).display_mode(LegendDisplayMode.LIST)
    built = (
        timeseries.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .unit(unit)
        .min(0)
        .span(12)
        .height(8)
        .fill_opacity(10)
        .legend(legend.placement(LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI))
    )
    for ref_id, (expression, name) in zip("ABCDEF", queries, strict=False):
        built.with_target(prometheus.Dataquery().ref_id(ref_id).expr(expression).legend_format(name).range())
    return built


def act_round_trip() -> timeseries.Panel:
    return panel(
        "Action round trip",
        "s",
        *percentiles("round_trip_seconds", 'operation="act"'),
        about="From sending Act to its completion. Estimated from buckets; the report is more exact.",
    )


def overview() -> list[timeseries.Panel]:
    return [
        panel(
            "Refused actions",
            "ops",
            rate("refusals_total", "cause"),
            about="Provoked: a rule broken on purpose. Raced: a fair race lost. Unexplained: a fault.",
        ),
        act_round_trip(),
        panel(
            "Refusals by code, in the run", "short", *total_and_parts("refusal_codes_total", "cause", "code")
        ),
        panel("Violations by check, in the run", "short", *total_and_parts("violations_total", "check")),
        panel("Actions", "ops", rate("actions_total", "outcome")),
        panel(
            "View fan-out",
            "s",
            *percentiles("fanout_seconds"),
            about="From sending Act to the last connected seat's view.",
        ),
        panel("Tables", "short", value("tables", "state"), value("tables_wanted", note="wanted")),
        panel(
            "Other round trips",
            "s",
            quantile(95, "round_trip_seconds", "operation", where=('operation!~"act.*"',)),
        ),
        panel("Hands, in the run", "short", value("hands_total", "stage")),
        panel(
            "Stalled tables",
            "short",
            rate("table_stalled_seconds_total"),
            about="Tables wait for the server, so a stall thins the round trips that are measured.",
        ),
        panel("Generator CPU, in cores", "short", rate("generator_cpu_seconds_total")),
        panel(
            "Generator loop lag",
            "s",
            quantile(99, "generator_loop_lag_seconds"),
            about="Above 50 ms, REST calls and connects include the generator's own queueing.",
        ),
    ]


def deploys() -> list[timeseries.Panel]:
    return [
        panel("Bots", "short", value("bots", "state")),
        panel(
            "Hands that deploys met, in the run",
            "short",
            value("deploy_hands_live_total", note="live"),
            value("deploy_hands_resumed_total", note="resumed"),
        ),
        panel("Disconnects", "ops", rate("disconnects_total", "kind")),
        panel("Reconnects", "ops", rate("reconnects_total", "kind")),
        panel("Mean downtime, in the run", "s", mean_by_kind("deploy_downtime_seconds")),
        panel(
            "Mean recovery, in the run",
            "s",
            mean_by_kind("deploy_recovery_seconds"),
            about="From the server's return until every table had moved.",
        ),
        panel(
            "Mean outage, in the run",
            "s",
            mean_by_kind("deploy_outage_seconds"),
            about="From the server's going until every table had moved.",
        ),
        panel("Time to reconnect", "s", *percentiles("round_trip_seconds", 'operation="reconnect"')),
        act_round_trip(),
        panel(
            "Deploys, in the run",
            "short",
            value("deploys_attempted_total", "kind", note="attempted"),
            value("deploys_total", "kind", note="happened"),
        ),
        panel("Actions in doubt, as settled in the run", "short", value("doubts_settled_total", "outcome")),
    ]


def server_beside_bots() -> list[timeseries.Panel]:
    return [
        panel("Open rooms", "short", server("tohe_rooms_open", "server"), value("tables")),
        panel(
            "Rooms with a hand in play",
            "short",
            server("tohe_rooms_playing", "server"),
            value("tables", where=('state="playing"',)),
            about="The platform samples its rooms every 30 s, so its line trails that of the bots.",
        ),
        panel(
            "Connected players",
            "short",
            server("tohe_rooms_connected", "server"),
            value("bots", where=('state="seated"',)),
        ),
        act_round_trip(),
        panel(
            "CPU, in cores",
            "short",
            (server_rate("process_cpu_seconds_total"), "server"),
            rate("generator_cpu_seconds_total", note="generator"),
        ),
        panel(
            "Memory",
            "bytes",
            # The first is prometheus-net's name, and the second that of the stand-in's Python client.
            (first_of("process_working_set_bytes", "process_resident_memory_bytes"), "server"),
            server("dotnet_total_memory_bytes", "server's managed heap"),
            value("generator_memory_bytes", note="generator"),
        ),
        panel("Up", "short", server("up", "server's metrics"), server("tohe_database_up", "database")),
        panel(
            "Time since the server started",
            "s",
            (f"time() - {theirs('process_start_time_seconds')}", "server"),
        ),
    ]


def inside_the_platform() -> list[timeseries.Panel]:
    """From .NET's own meters, so the stand-in leaves these empty."""
    pool, state = "npgsql_db_client_connection", "db_client_connection_state"
    requests = server_rate(f"{REQUESTS}_count", NOT_THE_HUB)
    # .NET calls the second a counter, so prometheus-net shows its highest value so far.
    queue = first_of(
        "system_runtime_threadpool_queue_length", "system_runtime_dotnet_thread_pool_queue_length"
    )
    return [
        panel(
            "Request time, by the server's own clock",
            "s",
            *((request_time(percent), f"p{percent}") for percent in (50, 95, 99)),
            about="Without the hub's connections. The platform's own alert is a p95 over 1 s.",
        ),
        panel("Request time by route, p95", "s", (request_time(95, "http_route"), "{{http_route}}")),
        panel(
            "Requests by status",
            "reqps",
            (f"sum by (http_response_status_code) ({requests})", "{{http_response_status_code}}"),
        ),
        panel(
            "Database connections",
            "short",
            (f"sum by ({state}) ({theirs(f'{pool}_count')})", "{{" + state + "}}"),
            (f"sum({theirs(f'{pool}_max')})", "the pool's limit"),
        ),
        panel(
            "Garbage collections",
            "ops",
            (server_rate("dotnet_collection_count_total"), "generation {{generation}}"),
            about="A collection counts in its own generation and in each younger one.",
        ),
        panel(
            "Time paused for collections",
            "percentunit",
            (server_rate("system_runtime_dotnet_gc_pause_time"), "paused"),
        ),
        panel(
            "Thread pool",
            "short",
            (queue, "items waiting"),
            server("system_runtime_dotnet_thread_pool_thread_count", "threads"),
            about="A queue that stays long means that the threads are blocked, or the CPU is used up.",
        ),
    ]


def render(name: str, title: str, panels: list[timeseries.Panel]) -> str:
    runs = dashboard.CustomVariable("job").label("Run").values(",".join(JOBS)).multi(True)
    marks = dashboard.AnnotationQuery().name("Deploys").datasource(SOURCE).enable(True).icon_color("orange")
    others = dashboard.DashboardLink("Dashboards").type(DashboardLinkType.DASHBOARDS).tags([TAG])
    board = (
        dashboard.Dashboard(f"Rooms: {title}")
        .uid(f"rooms-{name}")
        .tags([TAG])
        .time("now-15m", "now")
        .refresh("5s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(runs.current(VariableOption(selected=True, text=JOBS, value=JOBS)))
        .annotation(marks.expr(f"max_over_time({ours('last_deploy_time_seconds')}[{MARK_LOOKBACK}]) * 1000"))
        .link(others.keep_time(True).include_vars(True))
    )
    for number, built in enumerate(panels, 1):
        board.with_panel(built.id(number))
    model = json.loads(JSONEncoder().encode(board.build()))
    # The SDK does not know these options of a Prometheus annotation.
    model["annotations"]["list"][0] |= {"useValueForTime": True, "titleFormat": "{{job}}: {{kind}} deploy"}
    # A step shows only the latest deploy of each kind, and Grafana's own is a minute long.
    model["annotations"]["list"][0]["step"] = "5s"
    return json.dumps(model, indent=2, sort_keys=True) + "\n"


def build() -> dict[str, str]:
    """Each dashboard's JSON, by file name."""
    boards = (
        ("overview", "overview", overview()),
        ("deploys", "deploys and reconnects", deploys()),
        ("server", "the server beside the bots", [*server_beside_bots(), *inside_the_platform()]),
    )
    return {f"{name}.json": render(name, title, panels) for name, title, panels in boards}


if __name__ == "__main__":
    for file, text in build().items():
        (FOLDER / file).write_text(text, encoding="utf-8")
