import pytest

from harness.base.errors import CannotStart
from harness.verdict.thresholds import Threshold, combine, parse_threshold


@pytest.mark.parametrize(
    "text", ["act.p99<250ms", " ACT.P99 < 250 MS ", "act.p(99)<0.25s", "'act.p99<250ms'"]
)
def test_spellings_of_one_threshold(text):
    threshold = parse_threshold(text)
    assert (threshold.figure, threshold.comparison, threshold.limit) == ("act.p99", "<", 0.25)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("act.p99", "in quotes"),
        ("act.p99<250", "needs a unit"),
        ("acct.p99<1s", "did you mean act"),
        ("recovry.max<1s", "did you mean recovery.max"),
        ("act.p99=1s", "not a threshold"),
        ("hands.rate>many", "'many' is not a rate"),
        ("zzzzzz<1s", "there is no figure 'zzzzzz': use one like act.p99, or actions.rate, hands.rate"),
        ("act.p0<1s", "figure"),
        ("refused.share<lots", "not a share"),
        ("server.memory.max<512", "like 512MiB"),
        ("server.memory.growth<50MB", "like 50MiB/h"),
        ("server.memory.growth<50MB/0s", "like 50MiB/h"),
        ("server.cpu.mean<80", "like 80%"),
    ],
)
def test_a_bad_threshold_says_what_is_wrong(text, message):
    with pytest.raises(CannotStart, match=message):
        parse_threshold(text)


@pytest.mark.parametrize(
    ("text", "threshold"),
    [
        ("act-calm.p(99.9) ≤ 2 s", Threshold("act_calm.p99.9<=2s", "act_calm.p99.9", "<=", 2)),
        ('"enter.mean<1s"', Threshold("enter.mean<1s", "enter.mean", "<", 1)),
        ("act . max<1s", Threshold("act.max<1s", "act.max", "<", 1)),
        ("actions.rate ≥ 2.5 / s", Threshold("actions.rate>=2.5/s", "actions.rate", ">=", 2.5)),
        ("stalled_calm.share<5%", Threshold("stalled_calm.share<5%", "stalled_calm.share", "<", 0.05)),
        ("server.memory.max < 1.5 gb", Threshold("server.memory.max<1.5GB", "server.memory.max", "<", 1536)),
        (
            "server.heap.growth<1Mi / min",
            Threshold("server.heap.growth<1Mi/min", "server.heap.growth", "<", 60),
        ),
        ("server.cpu.max<150%", Threshold("server.cpu.max<150%", "server.cpu.max", "<", 1.5)),
        ("in_doubt.count>3", Threshold("in_doubt.count>3", "in_doubt.count", ">", 3)),
    ],
)
def test_each_kind_of_figure_is_read_in_its_unit(text, threshold):
    assert parse_threshold(text) == threshold


@pytest.mark.parametrize(
    ("comparison", "held"),
    [
        ("<", [True, False, False]),
        ("<=", [True, True, False]),
        (">", [False, False, True]),
        (">=", [False, True, True]),
    ],
)
def test_the_comparisons_at_their_limit(comparison, held):
    assert [parse_threshold(f"in_doubt.count{comparison}2").holds(it) for it in (1, 2, 3)] == held


def test_a_given_threshold_replaces_the_scenarios_on_the_same_figure():
    combined = combine(["act.p99<1s", "act.max<9s"], [parse_threshold("act.p99<2s")])
    assert [it.text for it in combined] == ["act.max<9s", "act.p99<2s"]
