import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.commands.capacity import Search, Step, StepOutcome

HELD, BROKE, GENERATOR, WRONG, UNKNOWN = StepOutcome


def searched(search, outcome_at):
    steps = []
    while (tables := search.next_tables(steps)) is not None:
        assert len(steps) < 40
        steps.append(Step(tables, outcome_at(tables), [f"why at {tables}"]))
    return [step.tables for step in steps], search.answer(steps)


def test_it_doubles_and_then_narrows():
    tried, answer = searched(Search(10, 5000, 0.1), lambda tables: HELD if tables <= 57 else BROKE)
    assert tried == [10, 20, 40, 80, 60, 50, 55]
    assert (answer.broke_at, answer.broke_first) == (60, ["why at 60"])


@given(st.integers(1, 5000), st.integers(1, 5000), st.integers(0, 6000), st.floats(0, 1))
def test_any_limit_is_found_within_the_share_and_no_load_is_tried_twice(start, most, limit, within):
    tried, answer = searched(Search(start, most, within), lambda tables: HELD if tables <= limit else BROKE)
    found = answer.tables or 0
    assert len(set(tried)) == len(tried) and min(tried) >= 1 and max(tried) <= most
    assert found <= min(limit, most) <= found * (1 + within)
    assert answer.at_least == (found == most)


CASES = {
    "the-server's-limit": ({41: BROKE}, (40, False, 0), "40 tables held; 42 tables did not"),
    "most-is-reached": ({}, (100, True, 0), "At least 100 tables held; --most"),
    "the-generator-first": ({41: GENERATOR}, (40, True, 3), "At least 40 tables held; the generator"),
    "the-server-below-the-generator": ({41: BROKE, 70: GENERATOR}, (40, False, 0), "40 tables held"),
    "the-generator-at-once": ({1: GENERATOR}, (None, True, 3), "No step held; the generator"),
    "nothing-holds": ({1: BROKE}, (None, False, 1), "Not even one table held"),
    "a-wrong-server": ({30: WRONG}, (None, False, 1), "The server was wrong at 40 tables"),
    "cut-short": ({30: UNKNOWN}, (20, True, 3), "At least 20 tables held; the search stopped at 40"),
}


@pytest.mark.parametrize(("from_load", "expected", "headline"), CASES.values(), ids=CASES)
def test_the_answer(from_load, expected, headline):
    def outcome_at(tables):
        return [HELD, *(outcome for load, outcome in from_load.items() if tables >= load)][-1]

    _, answer = searched(Search(10, 100, 0.1), outcome_at)
    assert (answer.tables, answer.at_least, answer.exit_code) == expected
    assert answer.headline.startswith(headline)


def test_a_search_that_is_not_over_is_inconclusive():
    answer = Search(10, 100, 0.1).answer([Step(10, HELD), Step(20, BROKE)])
    assert (answer.tables, answer.at_least, answer.exit_code, answer.broke_at) == (10, True, 3, 20)


def with_noise(spoilt, limit=57):
    """`spoilt` has the first outcomes at some loads. All but `held` are noisy."""
    search, steps, left = Search(10, 5000, 0.1), [], {tables: list(it) for tables, it in spoilt.items()}
    while (tables := search.next_tables(steps)) is not None:
        assert len(steps) < 60
        outcome = left[tables].pop(0) if left.get(tables) else None
        usual = HELD if tables <= limit else BROKE
        steps.append(Step(tables, outcome or usual, players=4 * tables, noisy=outcome not in (None, HELD)))
    return [step.tables for step in steps], search.answer(steps)


NOISE = {
    "a-pause-of-ours": ({55: [GENERATOR]}, [10, 20, 40, 80, 60, 50, 55, 55], (55, 0)),
    "one-slow-spell-is-outvoted": ({20: [BROKE]}, [10, 20, 20, 20, 40, 80, 60, 50, 55], (55, 0)),
    "one-good-try-is-outvoted": ({55: [BROKE, HELD, BROKE]}, [10, 20, 40, 80, 60, 50, 55, 55, 55], (50, 0)),
    "no-two-agree": ({55: [GENERATOR, BROKE, HELD]}, [10, 20, 40, 80, 60, 50, 55, 55, 55], (50, 0)),
    "noisy-below-a-load-that-broke": ({55: [GENERATOR] * 2}, [10, 20, 40, 80, 60, 50, 55, 55], (50, 0)),
    "the-generators-limit": (
        dict.fromkeys((40, 30, 25, 22), [GENERATOR] * 2),
        [10, 20, 40, 40, 30, 30, 25, 25, 22, 22],
        (20, 3),
    ),
}


@pytest.mark.parametrize(("spoilt", "loads", "expected"), NOISE.values(), ids=NOISE)
def test_a_noisy_step_is_tried_again(spoilt, loads, expected):
    tried, answer = with_noise(spoilt)
    assert (tried, (answer.tables, answer.exit_code)) == (loads, expected)
    assert answer.players == 4 * answer.tables


def test_the_answer_tells_of_a_broken_try_that_was_outvoted():
    assert "One try in three broke at 20, 55," in with_noise({20: [BROKE], 55: [BROKE]})[1].headline
    assert "One try" not in with_noise({55: [BROKE, HELD, BROKE]})[1].headline


def test_noise_that_leaves_a_wide_gap_gives_only_a_lower_bound():
    _, answer = with_noise(dict.fromkeys(range(41, 80), [GENERATOR] * 2))
    assert (answer.tables, answer.at_least, answer.exit_code, answer.broke_at) == (40, True, 3, 80)
