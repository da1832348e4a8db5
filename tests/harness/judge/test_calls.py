"""Calls that fail, wait or are refused."""

import pytest

from harness.base.meter import Family, Meter
from harness.formats.summary import Ground
from harness.judge import observations as seen
from harness.judge.findings import Counts
from harness.judge.observations import Link, Role
from tests.support.histories import PASS, ROOM_ID, History, Observed


def failing(kind, tries, gap=0.5):
    bot = Observed()
    call = bot.call("my_rooms")
    for _ in range(tries):
        call = bot.fail(call, kind).after(gap).retry(call)
    return bot


def test_each_answer_or_refusal_runs_the_checks_on_calls_once():
    bot = Observed().answered("my_rooms", body=[]).refused("room_by_code", code="http_429")
    assert {bot.ran(it) for it in ("contract", "server-errors", "answers-in-time", "no-freeze")} == {2}
    assert History().play().ran("no-freeze") == History().ran("no-freeze") + 1


def test_the_third_error_of_a_call_costs_its_table_and_later_ones_are_not_reported():
    assert failing("error", 2).given_up == []
    assert failing("error", 3).given_up == [None]
    assert failing("error", 4).broken == ["server-errors"] * 3


def test_a_malformed_answer_costs_its_table_at_once():
    assert failing("malformed", 1).given_up == [None]


def test_an_outage_is_reported_once_for_a_call_which_is_tried_until_the_recovery_deadline():
    assert failing("unreachable", 7, gap=10).broken == ["server-stays-up"]
    bot = failing("unreachable", 8, gap=10)
    assert (bot.broken, bot.given_up) == (["server-stays-up", "recovery"], ["recovery"])


def test_failures_during_a_deploy_do_not_count_towards_giving_up():
    bot = Observed().see(seen.DeployBegan)
    call = bot.call("my_rooms")
    for _ in range(5):
        call = bot.fail(call).after(30).retry(call)
    assert (bot.broken, bot.given_up, bot.excused["deploy"]) == ([], [], 6)


def test_a_pause_of_ours_excuses_no_error_of_the_server():
    bot = Observed().see(seen.LoopPaused, 10)
    assert bot.fail(bot.call("my_rooms")).broken == ["server-errors"]


def test_a_hub_call_that_fails_is_over():
    table = History(seed=None)
    table.fail(table.call("next", ROOM_ID, connection=1)).wait(100)
    assert (table.broken, table.given_up) == (["server-errors"], [])


def test_one_freeze_is_reported_once_and_a_later_one_again():
    bot = Observed()
    first, second = bot.call("my_rooms"), bot.after(1).call("invites")
    bot.wait(4.25).wait(5).reply(first, []).reply(second, [])
    assert (bot.broken, bot.violations[0].seen, bot.ran("no-freeze")) == (["no-freeze"], 5.25, 3)
    bot.call("my_rooms")
    assert bot.wait(6).broken == ["no-freeze"] * 2


@pytest.mark.parametrize(
    "end",
    [
        lambda bot, call: bot.reply(call, []),
        lambda bot, call: bot.refuse(call, "http_429"),
        lambda bot, call: bot.refuse(call, "http_429", will_retry=True),
        lambda bot, call: bot.fail(call, errno="EMFILE"),
        lambda bot, call: bot.see(seen.CallDropped, call),
        lambda bot, call: bot.see(seen.TableGivenUp, "lost"),
    ],
)
def test_only_a_try_that_is_still_open_can_be_frozen(end):
    bot = Observed()
    assert end(bot, bot.call("my_rooms")).wait(10).broken == []


def test_a_later_try_can_be_frozen():
    assert failing("error", 1).wait(6).broken == ["server-errors", "no-freeze"]


@pytest.mark.parametrize(
    "wait", [lambda it: it.send(PASS), lambda it: it.call("next", ROOM_ID, connection=1)]
)
def test_a_hub_call_waits_for_the_server_only_while_its_link_is_prompt(wait):
    table = History().play().see(seen.LinkChanged, 1, Link.SILENT)
    wait(table)
    assert table.wait(8).see(seen.LinkChanged, 1, Link.NORMAL).wait(5).broken == []
    assert table.wait(0.25).broken == ["no-freeze"]


def test_a_call_of_a_client_with_no_seat_can_be_frozen():
    bot = Observed().add_client(1, "w", Role.LOBBY_WATCHER)
    bot.call("watch_lobby", "game", connection=1)
    assert bot.wait(6).broken == ["no-freeze"]


@pytest.mark.parametrize(("connection", "given_up"), [(None, ["refusal-explained"]), (1, [])])
def test_an_unexplained_refusal_costs_the_table_unless_it_came_from_the_hub(connection, given_up):
    table = History(seed=None).refused("next", ROOM_ID, code="new_code", connection=connection)
    assert (table.broken, table.given_up) == (["refusal-explained"], given_up)
    assert (table.refusals, table.ran("refusal-explained")) == ([("unexplained", "new_code")], 1)


@pytest.mark.parametrize(
    ("code", "will_retry", "cause"),
    [("http_404", True, "raced"), ("room_not_found", False, "raced"), ("http_404", False, "unexplained")],
)
def test_a_room_may_be_missing_while_rooms_load(code, will_retry, cause):
    table = History(seed=None).deploy().refused("start", ROOM_ID, code=code, will_retry=will_retry)
    assert table.refusals == [(cause, code)]


def test_a_room_may_not_be_missing_in_calm_time():
    table = History(seed=None).refused("next", ROOM_ID, code="room_not_found", connection=1)
    assert table.broken == ["refusal-explained"]


@pytest.mark.parametrize(
    ("name", "patience", "cause"), [("challenge", 120, "raced"), ("join", 15, "unexplained")]
)
def test_a_rate_limit_is_waited_out_for_a_time_and_is_never_the_servers_failure(name, patience, cause):
    bot = Observed()
    call = bot.call(name)
    assert bot.after(patience).refuse(call, "http_429", will_retry=True).given_up == []
    assert bot.after(0.25).refuse(call, "http_429", will_retry=True).given_up == [None]
    assert (bot.broken, bot.doubts, bot.refusals) == ([], [Ground.RATE_LIMIT], [(cause, "http_429")])
    assert bot.ran("refusal-explained") == (2 if cause == "raced" else 0)


def test_the_first_refusal_of_each_kind_is_kept_in_words_within_bounds():
    counts = Counts(Meter())
    for words in ("first", "second"):
        counts.refusal(Family.RACED, "c" * 1000, words * 1000)
    assert counts.refusal_examples == [("raced", "c" * 64, "first" * 400)]
    for code in range(1000):
        counts.refusal(Family.RACED, str(code), "")
    assert len(counts.refusal_examples) == 144


def test_doubts_are_kept_once_each_within_a_bound():
    counts = Counts(Meter())
    for number in range(100):
        counts.doubt(Ground.SCENARIO, str(number // 2))
    assert [it.text for it in counts.doubts] == [str(number) for number in range(20)]


@pytest.mark.parametrize(("kind", "errno"), [("unreachable", "EMFILE"), ("timeout", None)])
def test_failures_of_our_own_making_do_not_count_towards_giving_up(kind, errno):
    bot = Observed().see(seen.LoopPaused, 10)
    call = bot.call("my_rooms")
    for _ in range(4):
        call = bot.fail(call, kind, errno=errno).retry(call)
    assert bot.fail(call).broken == ["server-errors"]
    assert bot.given_up == []


def test_a_rest_call_can_be_frozen_while_a_seat_is_away():
    table = History(seed=None).go_away(0)
    table.call("my_rooms")
    assert table.wait(6).broken == ["no-freeze"]


def test_short_pauses_of_ours_take_only_their_length_off_a_freeze():
    bot = Observed()
    bot.call("my_rooms")
    # The second pause is told twice, as one that goes on is.
    bot.after(2).see(seen.LoopPaused, 0.5).after(2).see(seen.LoopPaused, 0.25).after(0.25).see(
        seen.LoopPaused, 0.5
    )
    assert (bot.after(1.75).see(seen.Tick).see(seen.Tick).broken, bot.excused) == ([], {"generator-pause": 1})
    assert bot.after(0.25).see(seen.Tick).broken == ["no-freeze"]


@pytest.mark.parametrize(("connected", "broken"), [(True, []), (False, ["no-freeze"])])
def test_connecting_is_a_wait_for_the_server_too(connected, broken):
    table = History(seed=None).see(seen.Connecting, 1).after(4)
    if connected:
        table.see(seen.Connected, 1, "id", True)
    assert table.after(1.25).see(seen.Tick).broken == broken


def test_a_try_to_connect_that_has_failed_is_no_longer_waiting():
    table = History(seed=None).see(seen.Connecting, 1)
    table.see(seen.ConnectionFailed, 1, seen.Failure(seen.FailureKind.ERROR, "no", 500, connecting=True))
    assert table.after(6).see(seen.Tick).broken == ["server-errors"]


@pytest.mark.parametrize(
    ("alone", "bots_fill", "cause"),
    [(True, False, "provoked"), (True, True, "unexplained"), (False, False, "unexplained")],
)
def test_a_player_who_is_left_alone_is_refused_the_next_hand(alone, bots_fill, cause):
    table = History(seed=None, players=2, room={"botsFill": bots_fill})
    if alone:
        table.players[1] = None
    table.push_room().refused("next", ROOM_ID, code="not_enough_players", connection=1)
    assert table.refusals == [(cause, "not_enough_players")]
