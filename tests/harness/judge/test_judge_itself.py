"""What every check relies on: how the judge reports, excuses, counts and keeps notes."""

import math

import msgspec
import pytest

from harness.base.meter import Family, Meter
from harness.formats.summary import Ground
from harness.judge import CHECKS, EXCUSES, Judge
from harness.judge import observations as seen
from harness.judge.excuses import DEPLOY, GENERATOR_PAUSE, MACHINE_LIMIT, loading_until
from harness.judge.findings import Counts, GiveUp, Violation
from harness.judge.observations import Link, Role
from harness.judge.state import Disturbances, Setup, TableState
from harness.judge.tolerances import least_turn_ms
from tests.support.histories import INSTANT_WIN, START, Findings, History, Observed
from tests.support.vectors import GAME

REFEREE, REPLAY = CHECKS["referee"], CHECKS["replay"]


def judge_of(state=None, **setup):
    """With no history behind it, for tests that call the judge as a check would."""
    found = Findings()
    state = msgspec.json.decode(msgspec.json.encode(state or TableState(START)), type=TableState)
    return Judge(Setup(game=GAME.id, **setup), state, found.counts, found), found


@pytest.mark.parametrize("holds", [True, False])
def test_a_requirement_counts_as_run_and_is_reported_only_if_it_fails(holds):
    judge, found = judge_of()
    assert judge.require(holds, REPLAY, "wrong", 1, 2) is holds
    assert found.violations == ([] if holds else [Violation(REPLAY, "wrong", 1, 2)])
    assert found.counted(Family.VIOLATIONS) == ({} if holds else {"replay": 1})
    assert found.ran("replay") == found.ran("replay") == 1


@pytest.mark.parametrize(
    ("version", "about", "forgiven"),
    [
        ("9.0.0", {"of_rules": True}, True),
        ("9.0.0", {}, False),
        (GAME.versions[-1], {"of_rules": True}, False),
        ("0.6.17", {"of_rules": True}, False),
        (None, {"of_rules": True}, False),
    ],
)
def test_another_version_of_the_game_excuses_only_a_disagreement_on_the_rules(version, about, forgiven):
    judge, found = judge_of(version and History(None, 2, room={"gameVersion": version}).judge.state)
    judge.report(Violation(REFEREE, "wrong", **about))
    expected = ([], {"other-version": 1}, [Ground.RULES_VERSION]) if forgiven else (["referee"], {}, [])
    assert (found.broken, found.excused, found.doubts) == expected
    assert (len(found.violations), found.counted(Family.VIOLATIONS)) == (1, {"referee": 1})
    assert found.counted(Family.OTHER_VERSION) == ({"referee": 1} if forgiven else {})


def test_no_version_excuses_anything_once_the_rules_are_said_to_be_the_same():
    table = History(room={"gameVersion": "9.0.0"}, same_rules=True)
    table.play(alter=lambda view: view.update(turn=1))
    assert (table.broken, table.doubts) == (["referee"], [])


def test_a_bot_that_is_pushed_no_room_goes_by_the_version_of_the_one_that_it_created():
    table = Observed().answered("create_room", role=Role.WALKER, body={"gameVersion": "9.0.0"})
    judge, found = judge_of(table.judge.state)
    judge.report(Violation(REFEREE, "wrong", of_rules=True))
    assert (found.broken, found.doubts) == ([], [Ground.RULES_VERSION])


def test_a_fault_that_repeats_is_reported_once_for_each_check_in_a_hand():
    judge, found = judge_of()
    hand = History(every_segment=False).judge.state.hand
    for check in (REFEREE, REFEREE, REPLAY):
        judge.report_once(hand, Violation(check, "wrong"))
    assert (found.broken, found.excused) == (["referee", "replay"], {"already-reported": 1})


def test_a_table_is_given_up_once_and_for_its_first_reason():
    judge, found = judge_of()
    judge.report_and_give_up(Violation(REPLAY, "wrong"))
    judge.give_up("again")
    assert (found.broken, found.requests) == (["replay"], [GiveUp("wrong", REPLAY)])


@pytest.mark.parametrize(("since", "granted"), [(5, "generator-pause"), (7, "machine-limit"), (7.25, None)])
def test_only_the_first_excuse_that_held_since_then_is_granted(since, granted):
    judge, found = judge_of(TableState(10, Disturbances(paused_at=5), machine_limited_at=7))
    assert judge.excuses(since, DEPLOY, GENERATOR_PAUSE, MACHINE_LIMIT) is bool(granted)
    assert found.excused == ({granted: 1} if granted else {})


@pytest.mark.parametrize(
    ("now", "overdue", "excused"),
    [
        (3, False, {}),
        (3.25, False, {"generator-pause": 1}),
        (8, False, {"generator-pause": 1}),
        (8.25, False, {"machine-limit": 1}),
        (10, False, {"machine-limit": 1}),
        (10.25, True, {}),
    ],
)
def test_a_deadline_starts_again_after_each_excuse_and_one_that_saved_it_is_counted(now, overdue, excused):
    judge, found = judge_of(TableState(now, Disturbances(paused_at=5), machine_limited_at=7))
    assert judge.overdue("wait", 0, 3, (DEPLOY, GENERATOR_PAUSE, MACHINE_LIMIT)) is overdue
    assert found.excused == excused


def test_an_excused_deadline_is_counted_once_until_it_begins_anew():
    judge, found = judge_of(TableState(10, Disturbances(paused_at=9)))
    for what, since in [("a", 0), ("a", 0), ("b", 0), ("a", 1), ("a", 1)]:
        judge.overdue(what, since, 3, (GENERATOR_PAUSE,))
    assert found.excused == {"generator-pause": 3}


class Tally(msgspec.Struct):
    by_seat: dict[int, int] = {}


def test_a_checks_notes_are_kept_and_come_back_from_a_snapshot_with_their_types():
    judge, _ = judge_of()
    judge.notes(Tally).by_seat[2] = 7
    assert judge.notes(Tally) == judge_of(judge.state)[0].notes(Tally) == Tally({2: 7})


@pytest.mark.parametrize(
    ("live_checks", "audited", "refereed"), [(True, False, [1]), (True, True, []), (False, False, [])]
)
def test_a_judge_that_starts_from_a_snapshot_referees_only_the_open_hands(live_checks, audited, refereed):
    table = History(INSTANT_WIN, every_segment=False)
    state = (table.finish() if audited else table).go_away().judge.state
    judge = Judge(Setup(game=GAME.id, live_checks=live_checks), state, Counts(Meter()), Findings())
    assert list(judge.followers) == refereed


def test_a_long_doubt_is_cut():
    counts = Counts(Meter())
    counts.doubt(Ground.SCENARIO, "x" * 5000)
    assert [len(it.text) for it in counts.doubts] == [2000]


@pytest.mark.parametrize(("seats_took", "loading_s"), [(0, 10), (3, 10), (4, 12), (20, 60), (None, math.inf)])
def test_rooms_may_load_for_three_times_as_long_as_the_seats_took_and_ten_seconds(seats_took, loading_s):
    it = Disturbances(server_returned_at=100, seats_returning=seats_took is None)
    it.seats_returned_at = 100 + (seats_took or 0)
    assert loading_until(it) == 100 + loading_s


def until(table, excuse):
    return EXCUSES[excuse].until(table.judge.state, table.judge.setup) - START


def test_nothing_is_excused_at_a_calm_table():
    table = History(None, 2).after(1)
    assert max(until(table, excuse) for excuse in EXCUSES) == until(table, "nobody-listening") == 0


def test_a_deploy_excuses_until_the_server_is_back_and_timers_until_the_seats_are():
    table = History(None, 2).see(seen.DeployBegan)
    assert until(table, "deploy") == until(table, "seats-returning") == math.inf
    table.after(5).see(seen.ServerReturned)
    assert (until(table, "deploy"), until(table, "seats-returning")) == (6, math.inf)
    table.after(3).see(seen.SeatsReturned)
    assert [until(table, it) for it in ("deploy", "seats-returning", "room-loading")] == [6, 8, 15]


def test_one_phone_that_sends_no_acks_excuses_its_table_until_it_sends_them_again():
    table = History(None, 2).see(seen.LinkChanged, 1, Link.NO_ACKS)
    assert until(table, "withheld-acks") == math.inf
    table.after(4).see(seen.LinkChanged, 1, Link.SLOW).after(1).see(seen.LinkChanged, 1, Link.NORMAL)
    assert until(table, "withheld-acks") == 4


def test_somebody_has_listened_since_the_longest_listener_began():
    table = History(None, 2).go_away()
    assert until(table, "nobody-listening") == math.inf
    assert until(table.after(2).come_back(1).after(3).come_back(0), "nobody-listening") == 2


@pytest.mark.parametrize(("seconds", "fatal"), [(7.25, False), (7.5, True)])
def test_a_pause_that_could_miss_a_ping_excuses_timeouts_for_as_long_again(seconds, fatal):
    table = History(None, 2).after(10).see(seen.LoopPaused, seconds)
    assert until(table, "generator-pause") == 10
    assert max(until(table, "long-generator-pause"), 0) == (17.5 if fatal else 0)


@pytest.mark.parametrize(("whole_ms", "least_ms"), [(20_000, 10_000), (3000, 1500), (2000, 500)])
def test_a_move_must_leave_half_of_the_next_turn_or_what_delivery_leaves_of_a_short_one(whole_ms, least_ms):
    assert least_turn_ms(whole_ms) == least_ms
