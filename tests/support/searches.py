"""The results of `capacity` against a made-up server, whose every action takes a fixed time."""

from harness.commands.capacity import Capacity, Search, Step, StepOutcome, write_capacity
from harness.formats.folder import RunFolder
from harness.formats.server import Level, ServerFigures
from harness.formats.summary import Latency


def level(value):
    return Level(first=value, last=value, mean=value, max=value)


def step_at(tables, limit):
    """Its CPU is used up at `limit`."""
    busy, holds = min(tables / limit, 1), tables <= limit
    p95 = 20 / (1.1 - busy) if holds else 250 * tables / limit
    act = Latency(1000, p95 / 2, p95, p95 * 1.5, p95 * 2)
    server = ServerFigures(
        samples=30,
        cpu_cores=level(1.96 * busy),
        cpu_limit_cores=2,
        memory_mb=level(150 + tables),
        heap_mb=level(40 + tables / 2),
        collections=tables,
        thread_pool_queue=level(0 if holds else 4 * tables),
        db_connections=level(4 * busy),
        db_connections_limit=10,
        rooms=level(tables),
    )
    return Step(
        tables,
        StepOutcome.HELD if holds else StepOutcome.BROKE,
        [] if holds else [f"act.p95<250ms broke: act.p95 was {p95:.0f} ms"],
        f"step-{tables}-tables",
        actions_per_s=busy * limit,
        act_ms=act,
        act_corrected_ms=act,
        players=4 * tables,
        measured={"act.p95": p95 / 1000, "refused.share": 0.002},
        server=server,
    )


def write_search(path, limit, most=5000, last=None, within=0.1):
    """`last` is the outcome of a second step that ends the search."""
    search, steps = Search(10, most, within), [step_at(10, limit), Step(20, last, ["why"])] if last else []
    while (tables := search.next_tables(steps)) is not None:
        steps.append(step_at(tables, limit))
    found = Capacity(
        answer=search.answer(steps),
        scenario="steady",
        target="http://localhost:4720",
        target_kind="server",
        seed=1,
        thresholds=["act.p95<250ms", "refused.share<1%"],
        settle_s=10,
        hold_s=30,
        steps=steps,
    )
    path.mkdir(parents=True)
    write_capacity(RunFolder(path), found)
    return path
