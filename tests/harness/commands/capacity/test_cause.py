import pytest

from harness.commands.capacity import Search, Step, StepOutcome
from harness.formats.server import ServerFigures
from tests.support.searches import level

LIMITS = {"samples": 30, "memory_limit_mb": 512, "db_connections_limit": 10}
FOUR_CORES = {"cpu_limit_cores": 4}


def step(tables, outcome, figures):
    if figures is None:
        return Step(tables, outcome)
    figures = dict(figures)
    machine = figures.pop("machine", 0.3)
    gauges = {"cpu_cores": 0.2, "memory_mb": 200, "db_connections": 2, "thread_pool_queue": 0.5}
    levels = {name: level(figures.pop(name, usual)) for name, usual in gauges.items()}
    return Step(tables, outcome, server=ServerFigures(**LIMITS, **levels, **figures), machine_cpu=machine)


# The figures at 10 tables, which held, and at 11 and 20, which broke.
CASES = {
    "cpu": (
        [{}, FOUR_CORES | {"cpu_cores": 3.7}, {}],
        "cpu",
        "at 11 tables the server used 3.70 cores of its 4",
    ),
    "one-core-of-four": ([{}, FOUR_CORES | {"cpu_cores": 1}, {}], None, "None of the figures"),
    "one-thread": ([{}, {"cpu_cores": 0.95}, {"cpu_cores": 1.02}], "cpu", "more than about one"),
    "passing-one-core": ([{}, {"cpu_cores": 0.95}, {"cpu_cores": 1.8}], None, "None of the figures"),
    "shared-machine": ([{}, {"machine": 0.97}, {}], "machine", "97% busy, and the server used 0.20 cores"),
    "memory": ([{}, {"memory_mb": 500, "restarts": 1}, {}], "memory", "500 of its 512 MiB. Also, the server"),
    "crash": ([{}, {"restarts": 1}, {}], "process", "started again"),
    "database": ([{}, {"database_down_s": 12}, {}], "database", "down for 12 s"),
    "pool": ([{}, {"db_connections": 9.8}, {}], "db-connections", "9.8 of the 10"),
    "threads": ([{}, {"thread_pool_queue": 80}, {}], "thread-pool", "80 items"),
    "collections": ([{}, {"full_collections": 45}, {}], "collections", "45 full collections"),
    "the-earlier-of-two": (
        [{"db_connections": 9}, {"db_connections": 10, "cpu_cores": 0.9}, {}],
        "db-connections",
        "Also, the server used 0.90",
    ),
    "only-at-a-higher-load": ([{}, {}, {"db_connections": 10}], "db-connections", "at 20 tables"),
    "only-in-a-step-that-held": ([{"db_connections": 10}, {}, {}], None, "None of the figures"),
    "not-sampled": ([None] * 3, None, "add --server-metrics"),
}


@pytest.mark.parametrize(("figures", "resource", "words"), CASES.values(), ids=CASES)
def test_what_gave_out_first(figures, resource, words):
    outcomes = (StepOutcome.HELD, StepOutcome.BROKE, StepOutcome.BROKE)
    answer = Search(10, 100, 0.1).answer(list(map(step, (10, 11, 20), outcomes, figures)))
    assert answer.gave_out == resource and words in answer.why


def test_a_limit_that_a_light_load_met_too_is_not_the_cause():
    full = {"memory_mb": 500, "machine": 1}
    steps = [step(it, StepOutcome.HELD, full) for it in (10, 40)]
    steps.append(step(42, StepOutcome.BROKE, full | {"db_connections": 10}))
    assert Search(10, 100, 0.1).answer(steps).gave_out == "db-connections"


@pytest.mark.parametrize(
    ("full", "resource", "words"),
    [
        ({"cpu_cores": 0.98}, "cpu", "at 42 tables the server used 0.98 cores"),
        ({"db_connections": 10}, "db-connections", "10.0 of the 10"),
        ({"machine": 1}, None, "the machine was 100% busy"),
    ],
)
def test_a_limit_that_every_load_met_is_never_put_down_to_a_lock(full, resource, words):
    steps = [*(step(it, StepOutcome.HELD, full) for it in (10, 40)), step(42, StepOutcome.BROKE, full)]
    answer = Search(10, 100, 0.1).answer(steps)
    assert answer.gave_out == resource and words in answer.why and "lock" not in answer.why
