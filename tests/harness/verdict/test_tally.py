import pytest
from msgspec.structs import replace

from harness.base.meter import Family, Meter
from harness.formats import summary as stored
from harness.formats.messages import Load, TableRow
from harness.formats.summary import BehaviourCount, Ground, Latency, Obstacle, Reason, Skip, Summary
from harness.formats.timeline import Tick
from harness.verdict.figures import with_figures
from harness.verdict.tally import Tally
from tests.support.batches import batch
from tests.support.reports import histogram


def tallied(*batches):
    """Each is a batch of engine 0, or an engine and its batch."""
    tally = Tally()
    for it in batches:
        tally.add(*(it if isinstance(it, tuple) else (0, it)))
    return tally


def paused(seconds, of):
    return batch(lag=histogram(*[0.001] * 200, seconds), seconds=of)


def lagging(seconds, times, of):
    return batch(lag=histogram(*[0.001] * (of - times), *[seconds] * times), seconds=of / 20)


SATURATION = {
    "idle": ([batch(), batch()], False),
    "the first batch has no CPU to compare": ([batch(cpu_s=9, lag=histogram(1))], False),
    "90% busy": ([batch(), batch(cpu_s=9, seconds=10)], False),
    "over 90% busy": ([batch(cpu_s=5), batch(cpu_s=14.1, seconds=10)], True),
    "idle after a busy start": ([batch(cpu_s=5), batch(cpu_s=6, seconds=10)], False),
    "busy for a fifth": ([batch(), batch(cpu_s=2, seconds=2), batch(cpu_s=2, seconds=8)], False),
    "busy for longer": ([batch(), batch(cpu_s=2, seconds=2), batch(cpu_s=2, seconds=7.9)], True),
    "one engine of two": ([batch(), (1, batch()), batch(seconds=99), (1, batch(cpu_s=1))], True),
    "winding down": ([batch(), batch(cpu_s=1, lag=histogram(1), winding_down=True)], False),
    "one pause of under a fifth": ([batch(), paused(1.95, of=10)], False),
    "one pause of over a fifth": ([batch(), paused(2.05, of=10)], True),
    "pauses that add up": ([batch(), paused(1.1, of=5), paused(1.1, of=5)], True),
    "a lag p99 of 50 ms": ([batch(), lagging(0.05, times=10, of=100)], False),
    "a lag p99 over 50 ms": ([batch(), lagging(0.06, times=10, of=999)], True),
    "one lag in a hundred": ([batch(), lagging(0.06, times=10, of=1000)], False),
    "one short pause in a short run": ([batch(), lagging(0.087, times=1, of=99)], False),
    "nine short pauses in a short run": ([batch(), lagging(0.06, times=9, of=100)], False),
}


@pytest.mark.parametrize(("batches", "saturated"), SATURATION.values(), ids=SATURATION)
def test_saturation(batches, saturated):
    assert tallied(*batches).generator.saturated is saturated


@pytest.mark.parametrize(
    ("batches", "total", "longest"),
    [
        ([], 0, 0),
        ([batch(lag=histogram(0.04, 0.04))], 0, 0),
        ([batch(lag=histogram(0.04, 1, 1, 2)), batch(lag=histogram(0.5), winding_down=True)], 4.5, 2),
        ([batch(lag=histogram(1, 1, 1)), (1, batch(lag=histogram(2)))], 3, 2),
    ],
)
def test_the_pauses_are_those_of_the_engine_that_paused_most(batches, total, longest):
    generator = tallied(*batches).generator
    assert (generator.paused_s, generator.longest_pause_s) == (pytest.approx(total, rel=0.01), longest)


COUNTS = {
    Family.ACTIONS: {"accepted": 1, "in_doubt": 2},
    Family.DOUBTS: {"applied": 3},
    Family.RACED: {"late": 4},
    Family.HANDS: {"finished": 5, "audited": 6},
    Family.TABLES: {"opened": 7, "lost": 8},
    Family.RECONNECTS: {"fresh": 9, "resumed": 10},
    Family.DISCONNECTS: {"phone": 11},
    Family.BEHAVIOURS: {"blip": 12},
    Family.RULES: {"chop": 13},
    Family.CHECKED: {"referee": 14},
    Family.VIOLATIONS: {"referee": 15},
    Family.EXCUSED: {"deploy": 16},
    Family.LOST_TO: {"referee": 17},
    Family.MILLISECONDS: {"open": 18_000, "stalled": 19_000},
    Family.LOCAL_ERRORS: {"EMFILE": 20},
}
BLIPS = BehaviourCount(1.5, 2, 1, [Skip(Obstacle.MOMENT, "no turn")])
CALM = batch(
    meter=Meter(
        COUNTS,
        latencies={"act": histogram(1), "fanout": histogram(2), "join": histogram(3)},
        held_back={"act": histogram(4), "join": histogram(5)},
        paused={"act": histogram(1)},
        paused_net={"act": histogram(0.5)},
    ),
    lag=histogram(0.123456),
    cpu_s=1,
    tables={"playing": 2},
    bots={"seated": 8},
    load=Load(1, 2, 3, 4),
    behaviours={"blip": BLIPS},
    refusal_examples=[("raced", "late", "first"), ("raced", "late", "second"), ("raced", "uncounted", "x")],
    losses=["gone"],
    descriptors=(1, 2),
    tasks=(3, 4),
)
AROUND = replace(
    CALM,
    meter=Meter({Family.MILLISECONDS: {"open": 500, "stalled": 250}}, {"act": histogram(6)}),
    lag=histogram(),
    around_deploy=True,
    winding_down=True,
)


def latency(*seconds):
    return Latency.of(histogram(*seconds))


def test_the_figures_of_a_summary():
    blank = Summary(
        scenario="s", seed=1, target="t", tables=stored.Tables(21), rules_covered={"chop": 0, "x": 0}
    )
    blank.generator.engines = 2
    others = {"fanout": latency(2), "join": latency(3)}
    assert with_figures(blank, tallied(batch(), CALM, (1, AROUND))) == replace(
        blank,
        hands=stored.Hands(5, 6),
        actions=stored.Actions(
            1, 2, {"provoked": {}, "raced": {"late": 4}, "unexplained": {}}, {"applied": 3}
        ),
        latency_ms={
            "act": latency(1, 6),
            **others,
            **dict.fromkeys(("connect", "enter", "reconnect"), latency()),
        },
        latency_calm_ms={"act": latency(1), **others},
        latency_around_fault_ms={"act": latency(6)},
        latency_corrected_ms={"act": latency(1, 4, 6), "join": latency(3, 5)},
        latency_calm_corrected_ms={"act": latency(1, 4), "join": latency(3, 5)},
        tables=stored.Tables(21, 7, 8, 0, 18.5, 19.25, ["gone"], {"referee": 17}, 18, 19),
        reconnects=stored.Reconnects(resumed=10, fresh=9),
        disconnects={"phone": 11},
        checked={"referee": 14},
        violations={"referee": 15},
        excused={"deploy": 16},
        refusal_examples=[stored.RefusalExample("raced", "late", "first")],
        behaviours={"blip": 12},
        behaviour_counts={"blip": BehaviourCount(3, 4, 2, [Skip(Obstacle.MOMENT, "no turn", 2)])},
        rules_covered={"chop": 13, "x": 0},
        generator=stored.Generator(
            engines=2,
            loop_lag_p99_ms=123.46,
            saturated=True,
            local_errors={"EMFILE": 20},
            descriptors=(2, 4),
            tasks=(6, 8),
            paused_s=0.123,
            longest_pause_s=0.123,
        ),
    )


def test_act_has_corrected_figures_with_no_stall():
    figures = with_figures(Summary(scenario="s", seed=1, target="t"), tallied(AROUND))
    assert figures.latency_corrected_ms == {"act": latency(6)}


def test_a_tick_holds_what_came_since_the_last():
    tally = tallied(batch(), CALM, (1, AROUND))
    standing = {"tables_open": 2, "tables": {"playing": 4}, "bots": {"seated": 16}}
    assert tally.take_tick(1.23456, 0.98765) == Tick(
        at_s=1.235,
        seconds=0.988,
        act=histogram(1, 6),
        fanout=histogram(2),
        others={"join": histogram(3)},
        held_back={"act": histogram(4)},
        paused={"act": histogram(1)},
        paused_net={"act": histogram(0.5)},
        accepted=1,
        hands=5,
        refused={"provoked": 0, "raced": 4, "unexplained": 0},
        violations=15,
        reconnects=19,
        behaviours={"blip": 12},
        around_fault=True,
        winding_down=True,
        generator_saturated=True,
        generator_paused_s=0.123,
        loop_lag_max_ms=123.46,
        **standing,
    )
    nothing = dict.fromkeys(("provoked", "raced", "unexplained"), 0)
    assert tally.take_tick(2, 1) == Tick(at_s=2, seconds=1, refused=nothing, **standing)
    assert (tally.load, tally.is_around_deploy) == (Load(2, 4, 6, 8), True)


@pytest.mark.parametrize(("seconds", "saturated"), [(0.1, False), (0.11, True)])
def test_a_sliver_of_a_batch_does_not_saturate_a_tick(seconds, saturated):
    tally = tallied(batch(), batch(cpu_s=1, seconds=seconds), batch(cpu_s=1))
    assert tally.take_tick(1, 1).generator_saturated is saturated


def test_remarks_are_kept_once_and_bounded():
    doubt = Reason(Ground.RATE_LIMIT, "limited")
    tally = tallied(*(batch(doubts=[doubt, doubt], losses=[str(number)]) for number in range(30)))
    assert (tally.doubts, tally.losses) == ([doubt], [str(number) for number in range(20)])


def test_the_list_of_open_tables_stands_until_the_next_or_the_last_batch():
    rows = [TableRow("1", "playing", 1, 2, [], 0.1)]
    assert tallied(batch(open_tables=rows), batch()).open_tables == {0: rows}
    assert tallied(batch(open_tables=rows), batch(last=True)).open_tables == {0: []}


def test_a_long_wind_down_does_not_thin_out_the_share_that_we_held_up():
    def opened(seconds, **fields):
        return batch({Family.MILLISECONDS: {"open": seconds * 1000}}, **fields)

    tally = tallied(batch(), opened(100, held_up_s=15), opened(400, held_up_s=5, winding_down=True))
    own = with_figures(Summary(scenario="s", seed=1, target="t"), tally).generator
    assert (own.held_up_s, own.held_up_share) == (15, 0.15)
