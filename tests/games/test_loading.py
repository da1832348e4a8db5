"""What is said of a game that cannot be used, and how a scenario is fitted to one that can."""

import sys

import pytest

from botclients.games import game_named, load_game
from harness.base.errors import CannotStart
from harness.config.games import playable_game, with_game
from harness.config.scenario_rules import checked
from harness.judge.check import not_applicable
from harness.scenario import Scenario, TableKind

CARO = "examples.caro:Caro"


@pytest.mark.parametrize(
    ("body", "words", "line"),
    [
        ("def play(:", "SyntaxError", 3),
        ("def __init__(self):\n    1 / 0", "ZeroDivisionError", 4),
        ("def __init__(self, size): ...", "missing 1 required", 2),
        ("id = 'a:b'", "its id", 2),
        ("versions = '1.0'", "its versions", 2),
        ("seat_counts = (2,)", "its seat_counts", 2),
        ("bots = {}", "its strategies", 2),
        ("view_type = dict", "", 2),
        ("def start(self, *given):\n    return None", "`start` must return a view", 2),
        ("def play(self, view, action):\n    return view", "`play` must return the next view and a list", 2),
        ("house_rules = Caro.house_rules | {'mode': 'fast'}", "its house rule mode", 2),
        ("def play(self, view, action):\n    return view, []", "", 3),
        ("def move_of(self, events):\n    return None", "`move_of` gives None", 3),
        ("def timeout_action(self, view):\n    return {}", "its timer plays {}", 3),
        ("def illegal_actions(self, view, rng):\n    return []", "no illegal action", 3),
        (
            "def illegal_actions(self, view, rng):\n    return [self.timeout_action(view)]",
            "must be refused",
            3,
        ),
        ("def moves_in(self, view):\n    return self.start(2, 0, view.options, None), []", "own view", 3),
        ("def rules_met(self, view, events):\n    yield 'fork'", "`rare_rules` lacks ['fork']", 3),
        ("def draw(self, view):\n    return view['board']", "KeyError", 4),
        ("bots = {'normal': lambda view, rng: {'type': 'pass'}}", "illegal (not_a_move)", 3),
        ("bots = {'normal': lambda view, rng: None}", "illegal (no action)", 3),
    ],
)
def test_a_mistake_that_shows_before_the_run_is_one_line_with_its_place(my_game, body, words, line):
    name, path = my_game(body)
    with pytest.raises(CannotStart) as caught:
        playable_game(name)
    assert words in str(caught.value)
    assert str(caught.value).endswith(f"{path}, line {line}")
    assert "\n" not in str(caught.value)


def test_a_method_that_is_missing_is_named(my_game):
    name, path = my_game("id = 'mine'", head="from botclients.rules import OpenGame\nclass Mine(OpenGame):\n")
    with pytest.raises(CannotStart, match=rf"move_of.*play.*start.*{path}, line 2"):
        playable_game(name)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("json:dumps", "is not a game"),
        ("examples.caro:Chess", "no attribute"),
        ("caro", "--game module:name"),
    ],
)
def test_a_name_that_is_no_game_is_refused(name, words):
    with pytest.raises(CannotStart, match=words):
        playable_game(name)


@pytest.mark.parametrize("name", ["botclients.tienlen:TienLen", "tests.support.old_game:Old"])
def test_games_with_cards_pass_the_trial(name):
    assert playable_game(name).has_secrets


def test_every_check_applies_to_tien_len():
    assert not_applicable(game_named("tien-len")) == []


def test_a_subclass_of_tien_len_audits_its_own_replays(my_game):
    name, _ = my_game(
        "id = 'mien-bac'", head="from botclients.tienlen import TienLen\nclass Mine(TienLen):\n"
    )
    assert playable_game(name).id == "mien-bac"


def test_what_moved_out_of_tien_len_is_still_imported_from_there():
    from botclients.tienlen.replay import UnreadableReplay, audit, narrate, open_replay

    assert "not a valid replay" in audit({}).reason == narrate({})[0].fault
    with pytest.raises(UnreadableReplay):
        open_replay({})


def test_an_id_finds_only_a_game_that_the_user_has_loaded(my_game):
    name, path = my_game("id = 'mine'")
    for stored in (name, "mine"):
        with pytest.raises(LookupError):
            game_named(stored)
    assert path.stem not in sys.modules
    assert load_game(name) is game_named("mine") is game_named(name)


def test_the_flag_fits_each_kind_of_table_and_the_promises_to_the_game():
    kinds = [
        TableKind(strategies=["reckless", "easy", "mine:play"], options={"cong": False}),
        TableKind(seats=3, clients=2, options={"points": "places"}, behaviours={"swap-server-bot": 1}),
        TableKind(clients=2, server_bots="hard"),
    ]
    fitted = checked(with_game(Scenario(name="x", kinds=kinds, promises=["same-deal", "recovery"]), CARO))
    assert [(it.seats, it.players) for it in fitted.kinds] == [(2, 2), (2, 2), (2, 1)]
    assert fitted.kinds[1].behaviours == {}
    assert [it.options for it in fitted.kinds] == [*load_game(CARO).option_sets()[:2], {}]
    assert (fitted.kinds[0].strategies, fitted.promises) == (["normal", "easy", "mine:play"], ["recovery"])


def test_a_scenario_that_names_its_game_is_held_to_it():
    assert checked(Scenario(name="x", game=CARO)).kinds[0].seats == 2
    for kind, words in (
        (TableKind(seats=3), "seats must be 2"),
        (TableKind(options={"cong": True}), "house rule"),
    ):
        with pytest.raises(CannotStart, match=words):
            checked(Scenario(name="x", game=CARO, kinds=[kind]))


@pytest.mark.parametrize("kind", [TableKind(options={"sise": 9}), TableKind(strategies=["eesy"])])
def test_the_flag_hides_no_misspelling(kind):
    with pytest.raises(CannotStart, match=r"size|easy"):
        checked(with_game(Scenario(name="x", kinds=[kind]), CARO))
