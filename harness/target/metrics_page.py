"""Reads a sample from a page in Prometheus's text format."""

import math
import re
from collections import defaultdict
from contextlib import suppress
from itertools import islice

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from harness.formats.server import ServerSample

MOST_PAGE_BYTES = 8 * 2**20
MIB = 2**20
_MOST_LINES = 1000
_LONGEST_LINE = 2000

# As Prometheus's clients, prometheus-net and OpenTelemetry name them; the first that is there counts.
_SERIES = {
    "cpu_s": (
        "process_cpu_seconds_total",
        "process_cpu_time_seconds_total",
        "dotnet_process_cpu_time_seconds_total",
    ),
    "cores": ("system_runtime_dotnet_process_cpu_count", "dotnet_process_cpu_count"),
    "memory": (
        "process_resident_memory_bytes",
        "process_working_set_bytes",
        "process_memory_usage_bytes",
        "dotnet_process_memory_working_set_bytes",
    ),
    "heap": ("dotnet_total_memory_bytes",),
    "collections": ("dotnet_collection_count_total",),
    "queue": (
        "system_runtime_threadpool_queue_length",
        # .NET 10 calls this one a counter, so an older prometheus-net keeps the highest value that it saw.
        "system_runtime_dotnet_thread_pool_queue_length",
    ),
    "db": ("npgsql_db_client_connection_count", "npgsql_db_client_connections_usage"),
    "db_limit": ("npgsql_db_client_connection_max", "npgsql_db_client_connections_max"),
    "rooms": ("tohe_rooms_open",),
    "connections": ("tohe_rooms_connected",),
    "database_up": ("tohe_database_up",),
}
# Nearly all of a page is request histograms. Parsing those each second would cost the master a core.
_NAMES = "|".join(name for names in _SERIES.values() for name in names)
_WANTED = re.compile(rf"\n((?:{_NAMES})[ \t{{][^\n]{{1,{_LONGEST_LINE}}})(?![^\n])".encode())


def read_sample(body: bytes) -> ServerSample:
    """Sums each series over its labels. A line that is malformed counts for nothing."""
    found: defaultdict[str, list[Sample]] = defaultdict(list)
    for line in islice(_WANTED.finditer(b"\n" + body), _MOST_LINES):
        with suppress(ValueError, IndexError, OverflowError):
            for family in text_string_to_metric_families(line[1].decode(errors="replace")):
                for sample in family.samples:
                    if 0 <= float(sample.value) < 2**63:
                        found[sample.name].append(sample)

    def total(what: str, labelled: str | None = None) -> float | None:
        samples = next((found[name] for name in _SERIES[what] if name in found), None)
        if samples is None:
            return None
        return math.fsum(it.value for it in samples if labelled is None or labelled in it.labels.values())

    def megabytes(what: str) -> float | None:
        return None if (size := total(what)) is None else round(size / MIB, 1)

    return ServerSample(
        cpu_s=total("cpu_s"),
        cpu_limit_cores=total("cores"),
        rss_mb=megabytes("memory"),
        rooms_open=total("rooms"),
        heap_mb=megabytes("heap"),
        # .NET counts a collection in its own generation and in each younger one, so 0 has them all.
        collections=total("collections", "0"),
        full_collections=total("collections", "2"),
        thread_pool_queue=total("queue"),
        db_connections=total("db", "used"),
        db_connections_limit=total("db_limit"),
        connections=total("connections"),
        database_up=None if (up := total("database_up")) is None else up > 0,
    )
