import pytest

from harness.base.errors import CannotStart
from harness.config.network import allowing_for
from harness.config.overlay import apply_settings
from harness.config.settings import read_settings
from harness.formats.network import Network
from harness.scenario import Scenario, Timers


@pytest.mark.parametrize(
    "typed",
    [
        "delay=150ms,jitter=50ms",
        "'delay=150ms,jitter=50ms'",
        " Jitter = 50 ms, DELAY=0.15s, ",
        "delay=150ms jitter=50ms",
    ],
)
def test_a_link_is_read_as_people_type_it(typed):
    assert read_settings({"network": typed}).network == Network(0.15, 0.05)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("delay", "write it like delay=150ms"),
        ("150ms", "write it like delay=150ms"),
        ("delay=", "not a duration"),
        ("delay=150", "needs a unit, such as 150ms"),
        ("delay=0,15s", "write decimals with a point"),
        ("dealy=150ms", "did you mean delay"),
        ("delay=1ms,loss=1%", "no setting of a link 'loss'"),
        ("delay=1ms,delay=2ms", "twice"),
        ("jitter=50ms", "cannot be more than the delay"),
        ("delay=450ms,jitter=51ms", "500ms at most"),
    ],
)
def test_a_wrong_link_names_the_cause(typed, cause):
    with pytest.raises(CannotStart, match=f"--network: .*{cause}"):
        read_settings({"network": typed})


def test_only_a_scenarios_own_limits_on_round_trips_allow_for_the_link():
    own = ["act.p95<250ms", "connect_calm.max<=1s", "act.p50>1ms", "recovery.max<30s"]
    settings = read_settings({"network": "delay=150ms,jitter=50ms", "threshold": ["fanout.p95<250ms"]})
    raised = apply_settings(Scenario(name="own", thresholds=own), settings, Timers()).thresholds
    assert raised == ["act.p95<650ms", "connect_calm.max<=2200ms", *own[2:]]
    assert [it.text for it in settings.thresholds] == ["fanout.p95<250ms"]


@pytest.mark.parametrize(
    ("own", "raised"),
    [
        ("act{kind=quick}.p95<250ms", "act{kind=quick}.p95<1250ms"),
        ("first_card.max<10s", "first_card.max<22000ms"),
    ],
)
def test_a_raised_limit_keeps_its_kind_of_table_and_allows_for_every_trip(own, raised):
    assert allowing_for(Network(delay=0.5), own) == raised
