import pytest

from harness.formats.messages import Load
from harness.formats.summary import LoadDelivered, Shortfall
from harness.scenario import Scenario, Stage
from harness.verdict.load import Demand, LoadTally, tables_asked

SPIKE = [Stage(0, 0.1), Stage(0.3, 1), Stage(0.7, 0.1)]


def during(seconds, open, target=100, started=None, by_user=False, deploy=False, **load):
    return (
        seconds,
        Demand(target, target if started is None else started, by_user),
        Load(open, **load),
        deploy,
    )


def delivered(*stretches, finished=0, lost=0, saturated=False, cut_short=False, last=None, **scenario):
    tally = LoadTally(Scenario(**{"name": "s", "tables": 100, "duration": 100} | scenario))
    for stretch in stretches:
        tally.add(*stretch)
    if last is not None:
        tally.add_while_finishing(last)
    return tally.delivered(finished, lost, saturated, cut_short)


HANDS = {"hands": 500, "duration": None}
CASES = {
    "nine tenths for a fifth of the time": ([during(80, 0), during(20, 90)], {}, None),
    "a table too few": ([during(100, 89, slow=11)], {}, Shortfall.SERVER),
    "a second too few": ([during(81, 0, slow=100), during(19, 100)], {}, Shortfall.SERVER),
    "three quarters kept": ([during(50, 100), during(50, 50, slow=50)], {}, None),
    "less kept": ([during(50, 100), during(50, 49, slow=51)], {}, Shortfall.SERVER),
    "tables over the target make up for nothing": (
        [during(50, 200), during(50, 49)],
        {},
        Shortfall.TOO_SHORT,
    ),
    "the ramp is not the cause of a later fall": (
        [during(50, 0, started=0), during(25, 100), during(25, 0, slow=100)],
        {},
        Shortfall.SERVER,
    ),
    "a fall during a deploy": ([during(30, 100), during(70, 0, deploy=True)], {}, None),
    "reached only during a deploy": ([during(70, 0), during(30, 100, deploy=True)], {}, None),
    "just over half are slow": ([during(100, 0, slow=51, held=49)], {}, Shortfall.SERVER),
    "half are slow": ([during(100, 0, slow=50, held=50)], {}, Shortfall.PACING),
    "half of the missing are slow": ([during(2, 60, slow=20, held=11)], {}, Shortfall.PACING),
    "slow and saturated": ([during(100, 0, slow=100)], {"saturated": True}, Shortfall.GENERATOR),
    "slow and cut short": ([during(100, 0, slow=100)], {"cut_short": True}, Shortfall.TOO_SHORT),
    "a long ramp": ([during(15, 5, started=5)], {"lost": 1}, Shortfall.RAMP),
    "more unstarted than held": ([during(10, 0, started=60, held=35)], {}, Shortfall.RAMP),
    "more held than unstarted": ([during(10, 0, started=65, held=40)], {}, Shortfall.PACING),
    "more unexplained than held": ([during(10, 0, started=80, slow=11, held=34)], {}, Shortfall.TOO_SHORT),
    "more held than unexplained": ([during(10, 0, started=80, slow=11, held=35)], {}, Shortfall.PACING),
    "one slow table of one": ([during(1, 1, 1), during(3, 0, 1, slow=1)], {"tables": 1}, Shortfall.SERVER),
    "one held table of one": ([during(0.5, 0, 1, held=1)], {"tables": 1}, Shortfall.PACING),
    "one table that is not explained": ([during(9, 0, 1)], {"tables": 1}, Shortfall.TOO_SHORT),
    "a full table is not missing": (
        [during(3, 1, 1), during(2, 0, 1, slow=1)],
        {"tables": 1},
        Shortfall.SERVER,
    ),
    "lost tables": ([during(100, 10)], {"lost": 1, "saturated": True}, Shortfall.LOST),
    "saturated": ([during(100, 10)], {"saturated": True}, Shortfall.GENERATOR),
    "no time at all": ([], {}, Shortfall.TOO_SHORT),
    "no target at all": ([during(5, 0, target=0)], {}, Shortfall.TOO_SHORT),
    "a spike": ([during(300, 10, 10), during(10, 100), during(300, 10, 10)], {"stages": SPIKE}, None),
    "a spike that the server does not follow": (
        [during(30, 10, 10), during(40, 30, slow=70), during(30, 95, 10)],
        {"stages": SPIKE},
        Shortfall.SERVER,
    ),
    "a spike that never came": ([during(100, 10, 10)], {"stages": SPIKE}, Shortfall.TARGET),
    "a target one short": ([during(100, 99, 99)], {}, Shortfall.TARGET),
    "a first target above every stage": (
        [during(1, 0), during(99, 50, 50)],
        {"stages": [Stage(0, 0.5)]},
        None,
    ),
    "the user's lower target": ([during(9, 7, 7, by_user=True), during(1, 7, 7)], {}, None),
    "the user's higher target": ([during(9, 100, 200, by_user=True, held=100)], {}, Shortfall.PACING),
    "hands: a moment is enough": ([during(99, 0), during(1, 50, done=40), during(9, 0)], HANDS, None),
    "hands: a table too few": ([during(1, 50, done=39, slow=6)], HANDS, Shortfall.SERVER),
    "hands: only in the last batch": ([during(0.2, 0)], HANDS | {"last": Load(done=90)}, None),
    "hands: fewer than the tables": ([during(1, 9)], HANDS | {"hands": 10}, None),
    "hands and time, ended by time": (
        [during(99, 0), during(1, 100)],
        {"hands": 500, "finished": 499},
        Shortfall.TOO_SHORT,
    ),
    "hands and time, ended by hands": (
        [during(99, 0), during(1, 100)],
        {"hands": 500, "finished": 500},
        None,
    ),
    "hands and time, all given out": ([during(1, 99, done=1), during(99, 0)], {"hands": 500}, None),
    "time: the last batch does not count": ([during(9, 0)], {"last": Load(100)}, Shortfall.TOO_SHORT),
    "no end": ([during(99, 0), during(1, 100)], {"duration": None}, Shortfall.TOO_SHORT),
}


@pytest.mark.parametrize(("stretches", "run", "shortfall"), CASES.values(), ids=CASES)
def test_the_shortfall(stretches, run, shortfall):
    assert delivered(*stretches, **run).shortfall is shortfall


def test_the_figures_of_a_timed_run():
    load = delivered(during(1.111, 10), during(2.004, 95), during(1.002, 90), during(4, 0, deploy=True))
    assert load == LoadDelivered(
        asked=100, wanted=100, most_open=95, mean_open=93.33, judged_s=8.12, reached_s=3.01
    )
    assert load.words == "95 of 100 tables"


def test_the_figures_of_a_run_of_few_hands():
    assert delivered(during(2, 3, done=4), hands=7, duration=None) == LoadDelivered(
        asked=7, wanted=7, by_hands=True, most_open=7, mean_open=3, judged_s=2
    )


def test_the_figures_of_a_run_that_never_began():
    assert delivered() == LoadDelivered(asked=100, wanted=0, shortfall=Shortfall.TOO_SHORT)


@pytest.mark.parametrize(
    ("stages", "tables"),
    [([], 15), (SPIKE, 15), ([Stage(0, 0.1), Stage(0.5, 0.5)], 8), ([Stage(0.5, 0.1)], 15)],
)
def test_a_scenario_asks_for_its_highest_stage(stages, tables):
    assert tables_asked(Scenario(name="s", tables=15, stages=stages)) == tables
