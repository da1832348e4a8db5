import pytest

from harness.base.errors import CannotStart, MachineLimit
from harness.base.meter import Family
from harness.formats.messages import Failed, Finish, Grant, Halt, HandsWanted, HistoryPart, Load, Notice
from harness.formats.summary import Ground, Reason, Shortfall
from harness.master.updates import Left, Progress
from harness.scenario import Stage
from tests.support.reports import evidence
from tests.support.virtual_run import VirtualRun

SPIKE = [Stage(0, 0.1), Stage(0.3, 1), Stage(0.7, 0.1)]


def grounds(summary):
    return [reason.ground for reason in summary.typed_reasons]


def test_a_timed_run_ends_on_time_with_a_tick_a_second(tmp_path):
    run = VirtualRun(tmp_path, engines=2)
    summary = run.play()
    assert (summary.verdict, summary.duration_s, summary.load.words) == ("pass", 10, "10 of 10 tables")
    assert run.fleet.commands(Finish) == [(10, Finish(at_once=False))]
    assert [tick.at_s for tick in run.folder.read_timeline()] == [*range(1, 11), 10]
    assert [it.tables for it in run.updates if isinstance(it, Progress)] == [10] * 10
    assert not run.folder.read_summary().complete


def test_hands_are_granted_in_shrinking_shares_and_end_the_run(tmp_path):
    run = VirtualRun(tmp_path, tables=2, hands=12, duration=None)
    for _ in range(11):
        run.fleet.report(HandsWanted())
    assert run.play().duration_s == 2.75
    assert [it.hands for _, it in run.fleet.commands(Grant)] == [3, 2, 1, 1, 1, 1, 1, 1, 1, 0, 0]


def test_a_run_of_hands_may_show_its_load_only_in_its_last_batch(tmp_path):
    def change(now, engine, batch):
        batch.load = Load(done=2 * batch.last)

    assert VirtualRun(tmp_path, change=change, tables=2, hands=2, duration=None).play().verdict == "pass"


def test_stages_move_the_target_and_only_the_highest_is_judged(tmp_path):
    run = VirtualRun(tmp_path, tables=100, stages=SPIKE)
    load = run.play().load
    assert run.fleet.targets == [(3, 100), (7, 10)]
    assert (load.shortfall, load.most_open, load.judged_s) == (None, 100, 4)


def test_a_ramp_longer_than_the_run_is_inconclusive(tmp_path):
    run = VirtualRun(tmp_path, tables=500)
    run.fleet.unstarted = 495
    summary = run.play()
    assert (summary.exit_code, grounds(summary), summary.load.shortfall) == (3, [Ground.LOAD], Shortfall.RAMP)


@pytest.mark.parametrize(("stopped_at", "code"), [(99, 1), (5, 3)])
def test_a_server_that_opens_rooms_slowly_fails_a_whole_run(tmp_path, stopped_at, code):
    def change(now, engine, batch):
        batch.load = Load(open=int(now), slow=100 - int(now))

    run = VirtualRun(tmp_path, change=change, tables=100)
    run.stopped_at = stopped_at
    assert run.play().exit_code == code
    assert run.folder.read_summary().verdict == "inconclusive"


@pytest.mark.parametrize(
    ("duration", "reasons"), [(10, ["the run was cut short: it was interrupted"]), (None, [])]
)
def test_a_stop_is_a_doubt_unless_the_run_has_no_end(tmp_path, duration, reasons):
    run = VirtualRun(tmp_path, duration=duration)
    run.stopped_at = 4
    assert run.play().reasons == reasons
    assert run.fleet.commands(Finish) == [(4, Finish(at_once=True))]


def test_a_halt_ends_the_run_at_once_with_its_reason_alone(tmp_path):
    run, reason = VirtualRun(tmp_path, engines=2), Reason(Ground.SCENARIO, "the strategy raised at mine.py:3")
    run.fleet.at(
        4, lambda: [run.fleet.report(it, engine) for engine in (0, 1) for it in (Halt(reason), None)]
    )
    summary = run.play()
    assert (summary.exit_code, summary.typed_reasons) == (3, [reason])
    assert run.fleet.commands(Finish) == [(4, Finish(at_once=True))]


def test_a_halt_before_the_clock_starts_is_inconclusive_too(tmp_path):
    run, reason = VirtualRun(tmp_path), Reason(Ground.RATE_LIMIT, "limited")
    run.fleet.report(Halt(reason))
    summary = run.play()
    assert (summary.exit_code, summary.typed_reasons[0]) == (3, reason)


def test_a_crash_leaves_its_traceback(tmp_path):
    run = VirtualRun(tmp_path)
    run.fleet.at(4, lambda: run.fleet.report(Failed("KeyError", "Traceback")))
    summary = run.play()
    assert (summary.exit_code, summary.reasons) == (4, ["the harness crashed: KeyError"])
    assert (tmp_path / "logs/crash.log").read_text() == "Traceback"


@pytest.mark.parametrize(
    ("report", "error"),
    [(Failed("no"), CannotStart), (Failed("no", machine_limit=True), MachineLimit), (None, CannotStart)],
)
def test_an_engine_that_cannot_start_stops_the_run_from_starting(tmp_path, report, error):
    run = VirtualRun(tmp_path)
    run.fleet.report(report)
    with pytest.raises(CannotStart) as raised:
        run.play()
    assert raised.type is error


def test_a_silent_engine_is_lost_after_twenty_seconds(tmp_path):
    run = VirtualRun(tmp_path, engines=2, change=lambda now, engine, _: engine == 0 or now <= 1, duration=60)
    summary = run.play()
    assert summary.reasons == ["the run was cut short: worker 2 or its engine stopped answering"]
    assert 21 < summary.duration_s <= 21.25


def test_a_run_that_is_cut_short_waits_only_so_long_for_the_last_batch(tmp_path):
    run = VirtualRun(tmp_path, change=lambda now, engine, batch: not batch.last)
    run.stopped_at = 4
    summary = run.play()
    assert (summary.duration_s, summary.reasons[1]) == (19, "the last batch of 1 engine never came")


def test_a_run_gives_up_once_it_cannot_pass_and_no_hand_finishes(tmp_path):
    def change(now, engine, batch):
        batch.meter.counts = {Family.VIOLATIONS: {"table-moves": 1}} if now == 1 else {}

    summary = VirtualRun(tmp_path, change=change, hands=5, duration=None, think=(0, 0)).play()
    assert (
        "the run was cut short: it could no longer pass, and no hand had finished for 80 s" in summary.reasons
    )


@pytest.mark.parametrize("fails_at", [4, 10])
def test_nothing_counts_once_the_stand_ins_disk_has_failed(tmp_path, fails_at):
    def change(now, engine, batch):
        batch.meter.time("act", 0.01)
        if now >= fails_at:
            batch.meter.count(Family.VIOLATIONS, "server-errors")
            batch.meter.count(Family.TABLES, "lost")
            batch.meter.time("act", 30)
            batch.evidence, batch.losses = [evidence()], ["gone"]
            batch.histories = [HistoryPart("history/a", b"x", True)]

    run = VirtualRun(tmp_path, change=change, thresholds=["act.max<1s"])
    run.disk_fails_at = fails_at
    summary = run.play()
    assert (summary.exit_code, grounds(summary)) == (3, [Ground.GENERATOR])
    assert "disk" in summary.reasons[0]
    assert (summary.violations, summary.evidence, summary.tables.losses) == ({}, [], [])
    assert not any(batch.meter.total(Family.VIOLATIONS) for batch in run.batches)
    assert not (tmp_path / "history").exists()


def test_a_folder_that_cannot_be_written_ends_the_run(tmp_path):
    def change(now, engine, batch):
        batch.histories = [HistoryPart("history/a", b"x")] if now == 4 else []

    (tmp_path / "history").touch()
    summary = VirtualRun(tmp_path, change=change).play()
    assert (summary.duration_s, summary.reasons) == (4, ["the results could not be written: File exists"])


@pytest.mark.parametrize(
    ("fields", "promised"),
    [({}, set()), ({"lobby_watchers": 1}, {"lobby"}), ({"visitors": 1}, {"profiles"})],
)
def test_watchers_and_visitors_promise_their_checks(tmp_path, fields, promised):
    summary = VirtualRun(tmp_path, duration=1, **fields).play()
    assert {"lobby", "profiles", "referee", "replay"} & set(summary.promised) == {
        "referee",
        "replay",
        *promised,
    }


def test_a_run_of_hands_that_no_table_plays_any_more_ends(tmp_path):
    def change(now, engine, batch):
        if now > 2:
            batch.tables, batch.meter.counts = {}, {}

    summary = VirtualRun(tmp_path, change=change, hands=100, duration=None).play()
    assert (summary.verdict, round(summary.duration_s)) == ("inconclusive", 32)
    assert "no table had been open" in summary.reasons[0]


@pytest.mark.parametrize(
    ("fields", "left"),
    [
        pytest.param({}, Left(8), id="a duration"),
        pytest.param({"duration": None}, Left(), id="no end"),
        pytest.param({"duration": None, "hands": 27}, Left(4, 18), id="hands"),
        pytest.param({"hands": 27}, Left(4, 18), id="the hands come first"),
        pytest.param({"hands": 900}, Left(8), id="the duration comes first"),
    ],
)
def test_progress_tells_what_is_left(tmp_path, fields, left):
    run = VirtualRun(tmp_path, **fields)
    run.stopped_at = 3
    run.play()
    assert [it.left for it in run.updates if isinstance(it, Progress) and it.elapsed_s == 2] == [left]


def test_each_check_is_named_once_as_it_breaks_with_its_first_message(tmp_path):
    def change(now, engine, batch):
        for check in ["referee"] * (now >= 3) + ["lobby"] * batch.last:
            batch.meter.count(Family.VIOLATIONS, check)
            batch.evidence.append(evidence(id=f"{check}-{now}", check=check, message=f"wrong at {now:g}"))

    run = VirtualRun(tmp_path, engines=2, change=change, allow=["lobby"])
    run.fleet.at(5, lambda: run.recorder.tally.all.count(Family.VIOLATIONS, "replay"))
    run.play()
    assert [it.text for it in run.updates if isinstance(it, Notice)] == [
        "Check referee broke at 3 s: wrong at 3",
        "Check replay broke at 5 s",
        "Allowed check lobby broke at 10 s: wrong at 10",
    ]
