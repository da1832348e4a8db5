"""What the judge keeps about a table's clients, calls and phase, for the checks to read."""

import pytest

from botclients.rooms import SeatState
from harness.judge import observations as seen
from harness.judge.observations import WALKER_ROLES, Link, Phase, Role
from tests.support.histories import INSTANT_WIN, ROOM_ID, START, History, Observed


def pair(seed=None):
    return History(seed, players=2)


def first(table):
    return table.judge.state.clients[1]


def test_a_deploy_is_over_when_the_server_is_back():
    bot = Observed()
    steps = (seen.Tick, seen.DeployBegan, seen.ServerReturned, seen.DeployBegan, seen.ServerReturned)
    assert [bot.see(it).judge.state.disturbances.deploys_over for it in steps] == [0, 0, 1, 1, 2]


def test_a_connection_knows_only_the_deploys_that_were_over_when_it_opened():
    table = pair().deploy().see(seen.DeployBegan).go_away(0).come_back(0)
    assert first(table).deploys_at_connect == 1


def test_a_behaviour_is_known_while_it_lasts():
    bot = Observed().see(seen.BehaviourBegan, "blip")
    assert bot.judge.state.behaviour == "blip"
    assert bot.see(seen.BehaviourEnded, "blip", True).judge.state.behaviour is None


@pytest.mark.parametrize(
    "role", [Role.OUTSIDER, Role.LOBBY_WATCHER, *WALKER_ROLES, Role.PLAYER, Role.WATCHER]
)
def test_only_a_client_that_enters_a_room_must_be_seated_by_the_recovery_deadline(role):
    bot = Observed().see(seen.ClientAdded, 1, "p", role)
    assert bot.wait(60).broken == []
    assert bot.wait(0.25).broken == (["recovery"] if role in (Role.PLAYER, Role.WATCHER) else [])


def test_a_client_that_comes_during_a_hand_can_first_be_dealt_into_the_next():
    table = pair(1).see(seen.ClientAdded, 9, "late", Role.PLAYER)
    assert [it.first_hand for it in table.judge.state.clients.values()] == [1, 1, 2]


@pytest.mark.parametrize(
    ("seed", "phase", "moved"), [(None, Phase.DEALING, 9), (None, Phase.BETWEEN, 0), (1, Phase.DEALING, 0)]
)
def test_asking_for_a_deal_starts_the_tables_wait_unless_a_hand_is_open(seed, phase, moved):
    assert pair(seed).after(9).see(seen.PhaseChanged, phase).judge.state.moved_at == START + moved


@pytest.mark.parametrize("away", [True, False])
def test_a_seat_is_lost_from_when_it_left_its_place_or_began_to_return(away):
    table = (pair().go_away(0) if away else pair()).after(5).see(seen.SeatChanged, 1, SeatState.RECONNECTING)
    table.after(5).see(seen.SeatChanged, 1, SeatState.STRANDED)
    assert first(table).lost_at == first(table).tried_at == START + 5


def test_a_client_is_prompt_from_when_it_is_both_seated_and_on_a_normal_link():
    table = pair().after(1).see(seen.LinkChanged, 1, Link.NORMAL)
    assert first(table).prompt_since == START
    table.see(seen.LinkChanged, 1, Link.SLOW).go_away(0).after(1).come_back(0)
    assert first(table).prompt_since is None
    assert first(table.after(1).see(seen.LinkChanged, 1, Link.NORMAL)).prompt_since == START + 3


def test_a_client_was_last_prompt_when_it_last_heard_before_it_fell_silent():
    table = pair().after(2).push_room().after(5).see(seen.LinkChanged, 1, Link.SILENT)
    assert first(table.after(1).push_room().go_away(0)).last_prompt_at == START + 2


def test_a_fresh_connection_has_no_view_yet_and_can_show_nothing_older_than_the_table():
    table = pair(1).play(2).go_away(0).see(seen.Connecting, 1).after(3).see(seen.Connected, 1, "new", False)
    client = first(table)
    assert (client.position, client.floor, client.heard_at) == (None, (1, 2), START + 1)
    assert (client.connection_id, client.stateful) == ("new", False)


def test_a_table_stands_at_no_move_until_a_view_shows_one():
    table = pair()
    assert table.judge.state.position == (0, 0)
    assert table.deal(to=[]).judge.state.position == (1, 0)
    assert not table.judge.state.hand.over


def test_the_first_view_of_a_deal_is_a_move_of_the_table_even_when_it_comes_late():
    assert pair().deal(to=[]).after(1).push_views().judge.state.moved_at == START + 1


def test_a_hand_is_open_from_its_deal_to_its_audit():
    table = History(INSTANT_WIN).end_hand()
    assert table.judge.state.dealt and table.judge.state.hand.over
    assert not table.audit().judge.state.dealt
    assert table.deal(INSTANT_WIN).end_hand().deal(INSTANT_WIN).finish().judge.state.dealt


@pytest.mark.parametrize(
    ("then", "nudged"),
    [
        (lambda it: it.after(9).connect(0), 9),
        (lambda it: it.after(9).call("enter", ROOM_ID, connection=1), 9),
        (lambda it: it.after(9).call("leave", ROOM_ID), 9),
        (lambda it: [call := it.call("enter", ROOM_ID, connection=1), it.after(9).reply(call, it.room())], 9),
        (lambda it: it.after(9).call("get_room", ROOM_ID), 0),
    ],
)
def test_an_enter_or_a_leave_is_noted_as_what_may_restart_a_timer(then, nudged):
    then(table := pair())
    assert table.judge.state.nudged_at == START + nudged


@pytest.mark.parametrize(
    ("end", "still_open"),
    [
        (lambda bot, call: bot.reply(call, []), False),
        (lambda bot, call: bot.see(seen.CallDropped, call), False),
        (lambda bot, call: bot.see(seen.CallRefused, call, "http_429", "no", 429), False),
        (lambda bot, call: bot.see(seen.CallFailed, call, seen.Failure(seen.FailureKind.ERROR, "no")), False),
        (lambda bot, call: bot.refuse(call, "http_429", will_retry=True), True),
        (lambda bot, call: bot.fail(call), True),
    ],
)
def test_a_call_stays_open_only_if_it_will_be_tried_again(end, still_open):
    bot = Observed()
    end(bot, bot.call("my_rooms"))
    assert [it.sent_at for it in bot.judge.state.calls.values()] == [None] * still_open


def test_a_clients_first_view_may_have_any_seq():
    table = pair()
    table.seq = -1
    assert (table.deal().broken, table.ran("server-stays-up")) == ([], 0)
