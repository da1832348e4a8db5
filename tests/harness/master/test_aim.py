"""Where held actions are placed around the server's end, and how that moment is learnt."""

import itertools

import pytest

from harness.master.aim import StrikeDelays, release_times


def learnt(unaimed=(), aimed=(), kind="kill"):
    delays = StrikeDelays()
    for was_aimed, seen in ((False, unaimed), (True, aimed)):
        for delay_s in seen:
            delays.note(kind, was_aimed, delay_s)
    return delays.expected_s("kill")


@pytest.mark.parametrize(
    ("seen", "expected_s"),
    [
        ({}, 0),
        ({"unaimed": [0.2, 0.9, 0.21]}, 0.21),
        ({"unaimed": [0.24] * 9, "aimed": [0.2]}, 0.22),
        ({"unaimed": [0.24] * 9, "aimed": [0.2, 0.19]}, 0.2),
        ({"unaimed": [0.2], "kind": "graceful"}, 0),
        ({"unaimed": [40]}, 3),
        ({"aimed": [-40]}, -0.5),
    ],
)
def test_the_delay_is_learnt_from_strikes_of_the_same_kind_and_most_from_aimed_ones(seen, expected_s):
    assert learnt(**seen) == pytest.approx(expected_s)


@pytest.mark.parametrize("held", [[32], [16, 16], [20, 0, 12]])
def test_actions_lie_2_ms_apart_on_both_sides_of_the_end_whichever_engine_holds_them(held):
    times = release_times(held, 0.2)
    assert [len(own) for own in times] == held
    early, close = (every := sorted(itertools.chain(*times)))[:3], every[3:]
    assert early == pytest.approx([0.04, 0.12, 0.16])
    assert close == pytest.approx([0.171 + 0.002 * place for place in range(29)])
    assert all(own[0] < 0.18 and own[-1] > 0.22 for own in times if own)


def test_a_single_action_goes_before_the_end():
    assert release_times([0, 1], 0.1) == [[], [pytest.approx(0.06)]]


def test_no_action_needs_no_time():
    assert release_times([0, 0], 0.1) == [[], []]


def test_actions_fill_the_time_until_the_strike_if_the_server_seems_to_stop_long_before_it():
    (times,) = release_times([18], -0.2)
    assert sum(-0.2 < it <= -0.1 for it in times) >= 3
    assert sum(-0.1 < it <= 0 for it in times) >= 3
