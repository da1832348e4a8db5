import pytest

from harness.base.errors import CannotStart
from harness.base.parsing import choose, parse_count, parse_duration, parse_share, parse_think


@pytest.mark.parametrize("text", ["90", "90s", " 90 S ", "1m30s", "1m 30s", "1.5m", "90000ms", "90 seconds"])
def test_ways_to_write_ninety_seconds(text):
    assert parse_duration(text) == pytest.approx(90)


@pytest.mark.parametrize(
    "text", ["", "s", "-5s", "1m30", "nan", "inf", "1e3", "1,5s", "5 fortnights", "999d"]
)
def test_a_bad_or_ambiguous_duration_is_quoted(text):
    with pytest.raises(CannotStart, match=repr(text)):
        parse_duration(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("0", (0, 0)), ("1s", (1, 1)), ("0.6s-1.5s", (0.6, 1.5)), ("200 - 500MS", (0.2, 0.5)), ("1–2", (1, 2))],
)
def test_thinking_times(text, expected):
    assert parse_think(text) == pytest.approx(expected)


@pytest.mark.parametrize("text", ["2s-1s", "-1", "1-2-3", "fast"])
def test_bad_thinking_times(text):
    with pytest.raises(CannotStart):
        parse_think(text)


def test_counts_and_shares():
    assert [parse_count(text, 1, 9999) for text in ("2000", " 2,000", "2_000")] == [2000] * 3
    assert [parse_share(text) for text in ("0.25", "25%", "25 %")] == [0.25] * 3
    for bad in ("0", "2.000", "1,5", "ten", "10000"):
        with pytest.raises(CannotStart):
            parse_count(bad, 1, 9999)
    with pytest.raises(CannotStart):
        parse_share("25")


def test_a_name_is_found_in_any_spelling_or_the_nearest_is_offered():
    assert choose(" Flaky_Phones", ["flaky-phones", "smoke"], "scenario") == "flaky-phones"
    with pytest.raises(CannotStart, match="did you mean smoke"):
        choose("smok", ["flaky-phones", "smoke"], "scenario")
