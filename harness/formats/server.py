"""What the server said of itself: a sample in the timeline, and the figures in `summary.json`.

None always means that the server did not say. `mb` stands for MiB.
"""

from msgspec import Struct


class ServerSample(Struct):
    cpu_s: float | None = None  # since the server's process began
    rss_mb: float | None = None
    rooms_open: float | None = None
    heap_mb: float | None = None  # the managed heap
    collections: float | None = None  # garbage collections since the process began
    full_collections: float | None = None  # those of generation 2
    thread_pool_queue: float | None = None
    db_connections: float | None = None  # those in use
    db_connections_limit: float | None = None
    connections: float | None = None  # people connected to rooms
    database_up: bool | None = None
    memory_limit_mb: float | None = None  # a container's
    cpu_limit_cores: float | None = None  # those that the runtime may use


class Level(Struct, kw_only=True):
    """A gauge over the time of play."""

    first: float
    last: float
    mean: float
    max: float
    # How much higher it stood after the run than before it; None unless the run waited to see.
    leaked: float | None = None


class Change(Struct, kw_only=True):
    """How much something rose between two times of the run. The truth lies between `low` and `high`."""

    estimate: float
    low: float
    high: float
    from_s: float
    to_s: float


class Growth(Change, kw_only=True):
    """A slope, in MiB an hour."""

    watched_s: float = 0.0  # with the warm-up
    # How far the end's lowest value lies above the beginning's highest. A slope can miss one large step.
    stayed_up_mb: float = 0.0


class ServerFigures(Struct, kw_only=True):
    samples: int = 0
    samples_missed: int = 0  # outside deploys
    longest_gap_s: float = 0.0  # without a sample, outside deploys
    cpu_cores: Level | None = None
    cpu_limit_cores: float | None = None
    memory_mb: Level | None = None
    memory_limit_mb: float | None = None
    memory_growth_mb_per_h: Growth | None = None
    heap_mb: Level | None = None
    heap_growth_mb_per_h: Growth | None = None
    collections: int | None = None
    full_collections: int | None = None
    thread_pool_queue: Level | None = None
    db_connections: Level | None = None
    db_connections_limit: float | None = None
    rooms: Level | None = None
    connections: Level | None = None
    database_down_s: float | None = None  # as the server reported it, outside deploys
    database_down_excused_s: float = 0.0  # during a deploy, or while the gauge could still be from one
    restarts: int = 0  # the times that its count of CPU began again
