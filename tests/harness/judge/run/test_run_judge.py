"""What the judge of a whole run counts, leaves out and stores, and how that is judged again."""

import gzip
import json
import random

import pytest

from botclients.hidden import Moment
from harness.base.meter import Family, Meter
from harness.formats.deals import Deal, Glimpse, Stage
from harness.judge.history import Found
from harness.judge.run import RunJudge, is_deals_file, judge, judge_deals_again
from tests.support.vectors import GAME

AT_THE_DEAL = Moment(0, (), (13, 13), 0)


def deal(number, seed=None, shown=()):
    seed = random.Random(number).getrandbits(31) if seed is None else seed
    glimpses = [Glimpse("hint", Stage.DEAL, 0, value, None, AT_THE_DEAL) for value in shown]
    return Deal(
        room=f"room {number}",
        code="",
        hand=number,
        dealt_at=number / 2,
        seed=seed,
        seats=2,
        glimpses=glimpses,
    )


def leaking(numbers):
    return [deal(number, shown=[deal(number).seed]) for number in numbers]


class Run:
    def __init__(self):
        self.judge, self.meter, self.found, self.file = RunJudge(GAME.id), Meter(), [], b""

    def take(self, deals, elapsed_s=0, **how):
        self.judge.take(deals, elapsed_s)
        self.found += self.judge.judge(self.meter, **how)
        return self

    @property
    def broken(self):
        return [violation.check.name for _, violation in self.found]

    def lines(self):
        self.file += self.judge.take_unstored()
        return gzip.decompress(self.file).splitlines(keepends=True)

    def stored_glimpses(self):
        """How many there are of each deal that has been judged."""
        lines = map(json.loads, self.lines())
        return [len(it["deal"].get("glimpses", [])) for it in lines if "deal" in it]


def test_a_violation_comes_with_its_deal_and_says_how_many_it_took():
    ((guilty, violation),) = Run().take([deal(7, seed=5), deal(8, seed=5), deal(9, seed=5)]).found
    assert (guilty.hand, violation.hand, violation.check.name) == (8, 8, "fair-deals")
    assert violation.message == "seeds repeat, which chance does not explain (after 2 deals)"
    assert [it["seed"] for it in violation.seen] == [5, 5]


def test_each_check_breaks_once_and_neither_hides_the_other():
    run = Run().take([deal(1, seed=5), deal(2, seed=5), *leaking(range(3, 12))])
    assert run.broken == ["fair-deals", "hidden-cards"]
    assert run.meter.labels(Family.VIOLATIONS) == {"fair-deals": 1, "hidden-cards": 1}
    run = Run().take([*leaking(range(3, 12)), deal(1, seed=5), deal(2, seed=5), deal(3, seed=5)])
    assert run.broken == ["hidden-cards", "fair-deals"]


def test_fair_deals_counts_as_run_for_every_deal_from_the_fiftieth_on():
    run = Run().take(map(deal, range(49)))
    counts = [
        run.take(deals).meter.value(Family.CHECKED, "fair-deals") for deals in ([], [deal(49)], [deal(50)])
    ]
    assert counts == [0, 50, 51]


@pytest.mark.parametrize(("shown", "excused"), [(["eu"], {"foreseeable-deal": 1}), ([], {})])
def test_a_repeated_seed_is_excused_from_the_search_for_leaks_if_there_is_anything_to_search(shown, excused):
    run = Run().take([deal(1, 5, shown), deal(2, 5, shown), deal(3, shown=shown)])
    assert run.meter.labels(Family.EXCUSED) == excused


def test_once_a_seat_is_known_to_be_favoured_no_later_deal_is_searched_for_leaks():
    def favouring(number, seat):
        it = deal(number)
        scores = GAME.hidden.strengths(GAME.hidden.dealt(2, it.seed))["high cards"]
        it.host = scores.index(seat(scores))
        return it

    run, numbers = Run(), iter(range(200))
    while not run.found:
        run.take([favouring(next(numbers), max)])
    assert run.found[0][1].message.startswith("the host is dealt more high cards")
    run.take(favouring(number, min) for number in range(200, 210)).take(leaking(range(300, 310)))
    assert (run.broken, run.meter.labels(Family.EXCUSED)) == (["fair-deals"], {"foreseeable-deal": 10})


@pytest.fixture
def little_time(monkeypatch):
    monkeypatch.setattr(judge, "GLIMPSES_AT_FIRST", 4)
    monkeypatch.setattr(judge, "GLIMPSES_A_SECOND", 2)


@pytest.mark.parametrize(
    ("elapsed_s", "kept"), [(0, [2, 2, 2, 0, 0, 0]), (1.75, [2, 2, 2, 2, 0, 0]), (2, [2, 2, 2, 2, 2, 0])]
)
def test_glimpses_are_left_out_while_more_have_been_taken_than_the_time_allows(little_time, elapsed_s, kept):
    assert Run().take([deal(it, shown="ab") for it in range(6)], elapsed_s).stored_glimpses() == kept


@pytest.mark.parametrize(("taken", "kept"), [(10_600, 1), (10_601, 0)])
def test_two_seconds_into_a_run_there_has_been_time_for_10_600_glimpses(taken, kept):
    # A repeated seed is not searched, which keeps this quick.
    run = Run().take([deal(1, seed=5), deal(2, 5, "a" * taken), deal(3, shown="a")], elapsed_s=2)
    assert run.stored_glimpses() == [0, taken, kept]


def test_glimpses_that_were_left_out_use_up_no_time(little_time):
    run = Run().take([deal(it, shown="ab") for it in range(6)]).take([deal(6, shown="ab")], elapsed_s=1)
    assert run.stored_glimpses() == [2, 2, 2, 0, 0, 0, 2]


@pytest.mark.parametrize(("most", "judged"), [(4, 2), (5, 3)])
def test_a_call_that_must_be_quick_stops_once_it_has_had_its_glimpses(monkeypatch, most, judged):
    monkeypatch.setattr(judge, "GLIMPSES_A_CALL", most)
    run = Run().take([deal(it, shown="ab") for it in range(9)], everything=False)
    assert len(run.stored_glimpses()) == judged
    assert len(run.take([], everything=False).stored_glimpses()) == 2 * judged
    assert len(run.take([]).stored_glimpses()) == 9


def test_by_default_a_call_judges_every_deal_that_waits(monkeypatch):
    monkeypatch.setattr(judge, "GLIMPSES_A_CALL", 1)
    assert Run().take([deal(it, shown="ab") for it in range(3)]).stored_glimpses() == [2, 2, 2]


def test_a_file_that_is_stored_in_parts_gives_the_same_findings_and_counts_again():
    run = Run().take([deal(1, seed=5), deal(2, seed=5)])
    assert json.loads(run.lines()[0]) == {"format": 1, "game": GAME.id}
    run.take(leaking(range(3, 12)))
    live = [Found(it.dealt_at, violation.check.name, violation.message) for it, violation in run.found]
    assert len(live) == 2
    assert judge_deals_again([b"\n", *run.lines(), b" \r\n"], meter := Meter()) == (live, live)
    assert meter.counts == run.meter.counts


def test_what_is_found_now_is_told_apart_from_what_the_run_found():
    header, first, second, found = Run().take([deal(1, seed=5), deal(2, seed=5)]).lines()
    assert [len(it) for it in judge_deals_again([header, first, second], Meter())] == [1, 0]
    assert [len(it) for it in judge_deals_again([header, first, found], Meter())] == [0, 1]


def test_judging_again_leaves_out_no_glimpse_that_the_run_had_time_for(monkeypatch):
    monkeypatch.setattr(judge, "GLIMPSES_AT_FIRST", 0)
    found, _ = judge_deals_again(Run().take(leaking(range(9)), elapsed_s=1).lines(), Meter())
    assert [it.check for it in found] == ["hidden-cards"]


def test_a_long_file_is_whole_up_to_its_bound_and_is_not_stored_beyond_it(monkeypatch):
    def bulky(number):
        it = deal(number)
        it.code = random.Random(number).randbytes(20_000).hex()
        return it

    run = Run().take(map(bulky, range(6)))
    assert [json.loads(it)["deal"]["code"] for it in run.lines()[1:]] == [bulky(it).code for it in range(6)]
    monkeypatch.setattr(judge, "MOST_STORED_BYTES", 200_000)
    assert run.take(map(bulky, range(6, 16))).judge.take_unstored() is None
    assert run.take([deal(1, seed=5), deal(2, seed=5), deal(3, seed=5)]).broken == ["fair-deals"]


@pytest.mark.parametrize(
    ("lines", "words"),
    [([], "it is empty"), ([b"\n"], "it is empty"), ([b'{"format": 2}'], "format 2, from a newer release")],
)
def test_a_file_that_is_empty_or_from_a_newer_release_is_refused(lines, words):
    with pytest.raises(ValueError, match=words):
        judge_deals_again(lines, Meter())


@pytest.mark.parametrize(
    ("name", "is_it"),
    [("deals.jsonl.gz", True), ("deals.jsonl", True), ("0-1.jsonl.gz", False), ("history", False)],
)
def test_the_file_of_deals_is_known_by_its_name_packed_or_not(name, is_it):
    assert is_deals_file(name) is is_it
