"""How the recovery from a deploy is measured."""

import pytest

from harness.behaviours.context import Hand
from harness.engine.deploys import RecoveryWatch
from harness.judge import CHECKS
from harness.judge.check import expected_losses
from harness.judge.findings import GiveUp


class LiveTable:
    def __init__(self, asleep=False):
        self.hand, self.hand_is_live, self.held_up_by_us = Hand(1, []), True, asleep
        self.leaving, self.all_seated, self.lost = False, False, None
        self.played_at, self.last_audited = 0.0, 0


def watch_of(*tables, allowed=()):
    watch = RecoveryWatch(0, tables, expected_losses(allowed))
    watch.server_is_back(100)
    return watch


def test_recovery_lasts_until_the_slowest_table_has_moved():
    quick, slow = LiveTable(), LiveTable()
    watch = watch_of(quick, slow)
    quick.all_seated, quick.played_at, slow.all_seated = True, 101, True
    assert not watch.look(102)
    slow.played_at = 107
    assert watch.look(107)
    report = watch.report()
    assert (report.hands_resumed, report.views_back_s, report.tables_moved_s) == (2, 2, 7)


def test_a_table_that_our_own_phone_holds_up_counts_until_its_seats_are_back():
    table = LiveTable(asleep=True)
    watch = watch_of(table)
    table.all_seated = True
    assert not watch.look(104)
    table.played_at = 140
    assert watch.look(140)
    assert watch.report().tables_moved_s == 4


def test_a_lost_table_never_recovered():
    table = LiveTable()
    watch = watch_of(table)
    table.lost, table.leaving = GiveUp("stuck", CHECKS["table-moves"]), True
    assert watch.look(160)
    report = watch.report()
    assert (report.hands_resumed, report.views_back_s, report.tables_moved_s) == (0, None, None)
    assert report.hands_lost_to == {"table-moves": 1}


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(
    ("check", "allowed", "seconds"),
    [
        ("room-kept", ["room-kept"], 2),
        ("room-kept", ["hand-closes"], None),
        ("recovery", ["recovery"], None),
        (None, ["room-kept"], None),
    ],
)
def test_only_a_table_lost_to_an_allowed_narrow_check_is_left_out_of_the_times(check, allowed, seconds, live):
    sound, gone = LiveTable(), LiveTable()
    gone.hand_is_live = live
    watch = watch_of(sound, gone, allowed=allowed)
    sound.all_seated, sound.played_at = True, 101
    assert not watch.look(102)
    gone.lost, gone.leaving = GiveUp("gone", CHECKS.get(check)), True
    assert watch.look(160)
    report = watch.report()
    assert (report.hands_resumed, report.views_back_s, report.tables_moved_s) == (1, seconds, seconds)


def test_a_hand_whose_last_view_has_come_has_resumed_only_once_it_is_audited():
    table = LiveTable()
    watch = watch_of(table)
    table.all_seated, table.played_at, table.hand.over = True, 101, True
    assert not watch.look(102)
    table.last_audited = 1
    assert watch.look(103)


def test_nothing_has_recovered_before_the_server_is_back():
    table = LiveTable()
    table.all_seated, table.played_at = True, 50
    assert not RecoveryWatch(0, [table]).look(60)


def test_reconnects_are_counted_by_the_second_from_the_servers_return():
    watch = watch_of()
    for at in (99.5, 100.2, 102.5):
        watch.note_reconnect(at)
    assert watch.report().reconnects_by_second == {0: 2, 2: 1}


def test_a_move_just_before_health_was_seen_good_counts_and_one_from_before_the_outage_does_not():
    early, late = LiveTable(), LiveTable()
    watch = RecoveryWatch(0, [early, late])
    early.all_seated, early.played_at, late.all_seated, late.played_at = True, 99.98, True, 97
    watch.look(100)
    late.played_at = 100.5
    watch.look(100.5)
    late.played_at = 105
    watch.server_is_back(100, away_until=99.97)
    assert watch.look(106)
    assert (watch.report().views_back_s, watch.report().tables_moved_s) == (0, 0.5)
