from types import SimpleNamespace

from harness.engine.recovery import RecoveryWatch


class LiveTable:
    def __init__(self, asleep=False):
        self.presences, self.leaving, self.hand_is_live = [object()], False, True
        self.record = SimpleNamespace(latest=SimpleNamespace(number=1, spoiled=False, over=False))
        self.caller, self.conduct = SimpleNamespace(lost=None), SimpleNamespace(holds_play_up=asleep)
        self.all_seated, self.played_at, self.last_closed = False, 0.0, 0


def watch_of(*tables):
    watch = RecoveryWatch(0, tables)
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
    table.caller.lost, table.leaving = "stuck", True
    assert watch.look(160)
    report = watch.report()
    assert (report.hands_resumed, report.views_back_s, report.tables_moved_s) == (0, None, None)
