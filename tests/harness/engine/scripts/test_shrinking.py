"""The shrinker, against rules that stand in for a server."""

import itertools
import random

from harness.engine.scripts.shrinking import Shrinker, renumbered
from harness.formats.script import Call, Deploy, Pause, Play

OPEN = Call(who=3, name="create_room", room=2, arguments=["tien-len"], fields={"seats": 3, "botsFill": True})
CHANGE = Call(who=3, name="change_room", room=2, fields={"locked": True, "options": {"a": 1, "b": 2}})
NEEDED = [OPEN, Call(who=3, name="start", room=2), Play(room=2), CHANGE, Deploy(kind="graceful")]


def names(steps):
    return [getattr(it, "name", type(it).__name__) for it in steps]


def has_in_order(steps, wanted):
    rest = iter(names(steps))
    return all(name in rest for name in wanted)


def among_noise(seed):
    rng, steps = random.Random(seed), []
    for step in NEEDED:
        steps.append(step)
        for name in rng.choices(("join", "watch", "get_room", "enter", "leave", "set_seat"), k=12):
            steps.append(
                Call(who=rng.randrange(6), name=name, room=2) if rng.random() < 0.9 else Pause(seconds=1)
            )
    return steps


async def shrunk(steps, breaks):
    """`breaks` gives None for a script that is stopped before its end."""
    rounds = []

    async def trial(batch):
        rounds.append(batch)
        return [None if (broke := breaks(it)) is None else list(it) if broke else [] for it in batch]

    shrinker = Shrinker(steps, trial, 8)
    await shrinker.run(lambda: len(rounds) < 200)
    assert max(map(len, rounds)) <= 8
    return shrinker, len(rounds)


def needs_rule_b(steps):
    changes = [it.fields.get("options", {}) for it in steps if getattr(it, "name", "") == "change_room"]
    return has_in_order(steps, names(NEEDED)) and any("b" in it for it in changes)


async def test_only_the_steps_and_the_settings_that_matter_are_left():
    for seed in range(3):
        shrinker, rounds = await shrunk(among_noise(seed), needs_rule_b)
        opening, _, play, change, deploy = renumbered(shrinker.steps)
        assert (opening.who, opening.room, opening.fields) == (0, 0, {"botsFill": False, "turnSeconds": 0})
        assert (play, change.fields, deploy) == (Play(), {"options": {"b": 2}}, Deploy())
        assert rounds < 40


async def test_a_script_that_broke_the_check_once_by_luck_is_not_kept():
    lucky = iter([True])

    def breaks(steps):
        without_play = has_in_order(steps, ["create_room", "start", "change_room", "Deploy"])
        return needs_rule_b(steps) or (without_play and "Play" not in names(steps) and next(lucky, False))

    shrinker, _ = await shrunk(among_noise(1), breaks)
    assert next(lucky, None) is None
    assert names(shrinker.steps) == names(NEEDED)


async def test_a_wait_that_other_calls_had_broken_up_becomes_one_step():
    steps = [OPEN, *[it for _ in range(12) for it in (Pause(seconds=0.25), Call(who=1, name="join", room=2))]]
    shrinker, _ = await shrunk(steps, lambda steps: sum(getattr(it, "seconds", 0) for it in steps) >= 3)
    assert shrinker.steps == [Pause(seconds=3.0)]


async def test_a_script_that_was_stopped_is_played_again():
    stops = itertools.cycle([True, False, False])
    shrinker, _ = await shrunk(among_noise(2), lambda steps: None if next(stops) else needs_rule_b(steps))
    assert names(shrinker.steps) == names(NEEDED)


async def test_a_sequence_that_never_breaks_again_is_soon_left_as_it_was():
    shrinker, rounds = await shrunk(steps := among_noise(3), lambda _: False)
    assert (shrinker.steps, shrinker.broke_again, rounds) == (steps, False, 3)
