"""Games of the user's at real tables, on virtual time."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from harness.base.meter import Family
from harness.engine.walker.cast import Cast
from harness.engine.walker.routines import small_room
from harness.engine.walker.tries import _spoilt
from harness.formats.messages import Failed, Halt
from harness.formats.summary import Ground
from harness.scenario import FLAKY_PHONES, RULE_BREAKERS
from harness.standin.defects import planted
from tests.support.virtual_engine import scenario, virtual_engine

CARO, BUGS, OLD = "examples.caro:Caro", "examples.caro.bugs", "tests.support.old_game"
OF_SECRETS = {"hidden-cards", "same-deal", "fair-deals", "timer-past-easy-bot"}


def playing(game, served=None, defect=None, **fields):
    plan = replace(scenario(**{"seats": 2, "think": (0.1, 0.3)} | fields), game=game)
    return virtual_engine(
        plan, "--short-timers", "--game", served or game, parts=planted(*filter(None, [defect]))
    )


def audited(engine):
    return engine.count(Family.HANDS, "audited")


@pytest.mark.slow
def test_caro_comes_through_bad_phones_rule_breakers_and_deploys_with_no_check_of_secrets():
    with playing(CARO, tables=2, spectators=1, behaviours=FLAKY_PHONES | RULE_BREAKERS) as engine:
        for kind in ("kill", "graceful", "freeze"):
            engine.play(12)
            engine.deploy(kind)
        engine.play(12)
        engine.finish_cleanly()
        checked = engine.meter.labels(Family.CHECKED).keys()
        assert {"referee", "views-agree", "replay", "action-kept", "illegal-refused", "seat-back"} <= checked
        assert not OF_SECRETS & checked
        assert (engine.gathered("deals"), engine.meter.labels(Family.DRIFT)) == ([], {})


def test_a_server_bot_of_a_level_that_the_game_lacks_plays_its_usual_strategy():
    with playing(CARO, clients=1, server_bots="hard") as engine:
        engine.play_until(lambda: audited(engine), 60)
        engine.finish_cleanly()


@pytest.mark.parametrize(
    ("served", "defect", "check"),
    [
        (f"{BUGS}:MissesDiagonals", None, "referee"),
        (f"{BUGS}:WinnerBegins", None, "replay"),
        (f"{BUGS}:TakesTakenCells", None, "illegal-refused"),
        (CARO, "lose-action", "action-kept"),
        (CARO, "redeal", "views-agree"),
    ],
)
def test_a_bug_in_caros_server_is_caught(served, defect, check):
    with playing(
        CARO, served, defect, behaviours={"illegal-action": 60} if "Taken" in served else {}
    ) as engine:
        engine.play(1.5)
        engine.deploy("kill", hold=0)
        engine.play_until(lambda: check in engine.violations, 120)
        assert engine.all(Failed) == engine.all(Halt) == []


@pytest.mark.parametrize(("name", "defect"), [("Old", None), ("OldSubclass", "leak-hand")])
def test_a_class_for_the_first_release_plays_and_searches_for_leaks_itself(name, defect):
    with playing(f"{OLD}:{name}", defect=defect) as engine:
        engine.play_until(lambda: audited(engine), 60)
        engine.finish()
        assert engine.count(Family.CHECKED, "hidden-cards")
        assert (list(engine.violations), engine.all(Failed)) == (["hidden-cards"] if defect else [], [])


@pytest.mark.parametrize(
    ("method", "wrong", "words", "line"),
    [
        ("play", "raise OSError('no model file')", "OSError: no model file", 5),
        ("move_of", "return {}['seat']", "KeyError", 5),
        ("may_act", "raise SystemExit(1)", "SystemExit", 5),
        ("rules_met", "return None", "rules_met returned None", 3),
    ],
)
def test_a_mistake_in_play_halts_the_run_with_its_line_and_accuses_nobody(
    my_game, method, wrong, words, line
):
    game, path = my_game(f"""
        def {method}(self, *given, calls=[]):
            if calls.append(1) or len(calls) > 5:
                {wrong}
            return super().{method}(*given)
    """)
    with playing(game, CARO) as engine:
        engine.play(15)
        engine.finish(at_once=True)
        (halt,) = engine.all(Halt)
        assert halt.reason.ground is Ground.SCENARIO
        assert words in halt.reason.text
        assert halt.reason.text.endswith(f"{path}, line {line}")
        assert (engine.troubles, engine.violations) == ([halt.reason.text], {})


@pytest.mark.parametrize(("counts", "seats", "filled"), [(range(2, 3), 2, False), (range(3, 7), 3, True)])
def test_a_walker_keeps_to_the_games_seats(counts, seats, filled):
    """A routine that cannot deal would be tried for ever, and a bad size that is taken would leave a room."""
    cast = Cast.__new__(Cast)
    cast.game = SimpleNamespace(seat_counts=counts)
    assert (small_room(cast).seats, small_room(cast).bots_fill) == (seats, filled)
    assert _spoilt(cast, {"seats": 5})["seats"] not in counts
