"""A circumstance is named only where chance would not give it."""

import random

import pytest

from harness.formats.causes import WINDOWS_S, Broke, Circumstance, Held, Occasion, Situation, Subject
from harness.outputs.story.causes import shared_words
from harness.verdict.causes import CauseTally, fisher

BLIP = Circumstance(Subject.BEHAVIOUR, "blip", 0.02)
KILL = Circumstance(Subject.DEPLOY, "kill", 2.0)


def broke(times, *circumstances, apart=None, call=None, occasion=Occasion.ACTION):
    return Broke("check", Situation(occasion, call, circumstances), times, times if apart is None else apart)


def groups(violations, actions, **having):
    tally, named = CauseTally(), {"blip": BLIP, "kill": KILL}
    others = [Held(Occasion.ACTION, named[name], times) for name, times in having.items()]
    tally.add(violations, [Held(Occasion.ACTION, None, actions), *others])
    return tally.groups("check")


def test_fishers_test_gives_the_chances_of_the_lady_tasting_tea():
    assert [fisher(hits, 4, 4 - hits, 4) for hits in (4, 3, 0)] == pytest.approx([1 / 70, 17 / 70, 1])


def test_the_narrowest_window_that_holds_them_all_is_named_with_its_base_rate():
    ((shared,),) = [it.shared for it in groups([broke(49, BLIP)], 10_000, blip=200)]
    assert shared_words(shared, 49) == "49 of 49 came within 20 ms of a blip; 2% of other actions did"


@pytest.mark.parametrize(
    ("violations", "blips"),
    [
        pytest.param([broke(49, BLIP)], 6000, id="it is common"),
        pytest.param([broke(1, BLIP)], 200, id="one could be chance"),
        pytest.param([broke(49, BLIP, apart=1)], 200, id="they are repeats of one"),
        pytest.param([broke(1000, BLIP), broke(9000)], 200, id="it is a slight excess"),
        pytest.param(
            [broke(49, BLIP, occasion=Occasion.DEAL)], 200, id="there are no others of their occasion"
        ),
    ],
)
def test_a_circumstance_is_not_named_when(violations, blips):
    assert [it.shared for it in groups(violations, 10_000, blip=blips)] == [[]]


def test_two_causes_of_one_check_are_told_apart_and_the_rest_go_by_their_call():
    violations = [broke(30, BLIP), broke(12, KILL), broke(3, call="join"), broke(2, call="start"), broke(1)]
    found = groups(violations, 10_000, blip=200, kill=100)
    assert [(it.times, it.call, [one.circumstance for one in it.shared]) for it in found] == [
        (30, None, [BLIP]),
        (12, None, [KILL]),
        (3, "join", []),
        (3, None, []),
    ]


def test_violations_that_come_regardless_of_circumstances_get_none_named():
    rng = random.Random(1)
    for _ in range(300):
        rates = {
            Circumstance(Subject.BEHAVIOUR, str(n), rng.choice(WINDOWS_S)): rng.random() ** 3
            for n in range(8)
        }
        tally = CauseTally()
        tally.add(
            [broke(1, *(it for it in rates if rng.random() < rates[it])) for _ in range(rng.randint(1, 12))],
            [Held(Occasion.ACTION, it, round(5000 * rate)) for it, rate in {None: 1, **rates}.items()],
        )
        assert [it.shared for it in tally.groups("check")] == [[]]
