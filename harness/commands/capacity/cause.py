"""Which of the server's resources gave out first, as far as its figures in each step can tell."""

from collections.abc import Iterator, Sequence

from harness.base.words import counted
from harness.formats.capacity import Resource, Step, StepOutcome
from harness.formats.server import ServerFigures

# Queues grow well before a resource is busy all the time.
_BUSY = 0.85
_FULL_MEMORY = 0.9
# A server that never passes one core may have only one thread or one CPU. This allows for helper threads.
_ONE_CORE = 1.1
# A healthy pool's queue is empty in nearly every sample.
_LONG_QUEUE = 10
_MANY_FULL_COLLECTIONS_A_SAMPLE = 0.5
# Tables wait for their answers, so with little thinking these are used up long before a threshold breaks.
_QUEUED_FOR = {Resource.CPU, Resource.DB_CONNECTIONS}

_NAMES = {
    Resource.MEMORY: "The server's memory",
    Resource.PROCESS: "The server's process",
    Resource.DATABASE: "The database",
    Resource.CPU: "The server's CPU",
    Resource.MACHINE: "The CPU of the machine that the server shares with the generator",
    Resource.DB_CONNECTIONS: "The pool of database connections",
    Resource.THREAD_POOL: "The server's thread pool",
    Resource.COLLECTIONS: "The garbage collector",
}


def first_to_give_out(steps: Sequence[Step]) -> tuple[Resource | None, str]:
    """Of one step for each load, ascending, of which some broke. Returns the resource and a sentence."""
    cores = [it.server.cpu_cores.mean for it in steps if it.server and it.server.cpu_cores]
    at_limit = {step.tables: dict(_at_limit(step, max(cores, default=0))) for step in steps}
    broken = [step for step in steps if step.outcome is StepOutcome.BROKE]
    # A limit that was met with under half the load, and did no harm then, explains nothing. A runtime may
    # take all the memory that it is allowed, and other work may keep a machine busy.
    harmless = {it for tables, found in at_limit.items() if 2 * tables < broken[0].tables for it in found}
    harmless -= _QUEUED_FOR
    set_aside = [words for it, words in at_limit[broken[0].tables].items() if it in harmless]
    for found in at_limit.values():
        for resource in harmless:
            found.pop(resource, None)
    if (step := next((it for it in broken if at_limit[it.tables]), None)) is None:
        if not any(it.server for it in broken):
            return None, "The server was not sampled, so what gave out is not known: add --server-metrics"
        if set_aside:
            return None, (
                f"What gave out is not known: at {counted(broken[0].tables, 'table')} "
                f"{' and '.join(set_aside)}, but it was much the same with under half the load"
            )
        return None, (
            "None of the figures that the server gave reached a known limit with the load. "
            "It may be waiting for something else, such as a lock, a disk or a slow query"
        )
    found = at_limit[step.tables]

    def reached_at(resource: Resource) -> int:
        """The lightest load from which it stayed at its limit."""
        below = (tables for tables in at_limit if tables < step.tables and resource not in at_limit[tables])
        last_free = max(below, default=0)
        return min(tables for tables in at_limit if tables > last_free)

    first, *others = sorted((it for it in Resource if it in found), key=reached_at)
    words = f"{_NAMES[first]} gave out first: at {counted(step.tables, 'table')} {found[first]}"
    return first, ". Also, ".join([words, *(found[it] for it in others)])


def _at_limit(step: Step, most_cores: float) -> Iterator[tuple[Resource, str]]:
    server = step.server or ServerFigures()
    memory, cpu, pool, queue = (
        server.memory_mb,
        server.cpu_cores,
        server.db_connections,
        server.thread_pool_queue,
    )
    if memory and (limit := server.memory_limit_mb) and memory.max >= _FULL_MEMORY * limit:
        yield Resource.MEMORY, f"the server had up to {memory.max:,.0f} of its {limit:,.0f} MiB"
    if server.restarts:
        yield Resource.PROCESS, "the server started again, as after a crash or a kill for memory"
    if server.database_down_s:
        yield Resource.DATABASE, f"the database was reported down for {server.database_down_s:,.0f} s"
    if cpu and (limit := server.cpu_limit_cores) and cpu.mean >= _BUSY * limit:
        yield Resource.CPU, f"the server used {cpu.mean:.2f} cores of its {limit:g}"
    elif cpu and not server.cpu_limit_cores and _BUSY <= cpu.mean <= most_cores <= _ONE_CORE:
        yield (
            Resource.CPU,
            f"the server used {cpu.mean:.2f} cores, and in no step did it get more than about one",
        )
    if step.machine_cpu is not None and step.machine_cpu >= _BUSY:
        share = f", and the server used {cpu.mean:.2f} cores of it" if cpu else ""
        yield Resource.MACHINE, f"the machine was {step.machine_cpu:.0%} busy{share}"
    if pool and (limit := server.db_connections_limit) and pool.mean >= _BUSY * limit:
        yield Resource.DB_CONNECTIONS, f"{pool.mean:.1f} of the {limit:g} database connections were in use"
    if queue and queue.mean >= _LONG_QUEUE:
        yield Resource.THREAD_POOL, f"{queue.mean:,.0f} items waited for a thread, on average"
    if (full := server.full_collections) and full >= _MANY_FULL_COLLECTIONS_A_SAMPLE * server.samples:
        yield Resource.COLLECTIONS, f"there were {full:,} full collections in about {server.samples:,} s"
