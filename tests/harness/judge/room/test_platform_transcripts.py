"""The room model against recordings of the platform's own code."""

import copy
import random

import pytest

from tests.support.transcript_player import play
from tests.support.transcripts import first_problem, first_problems
from tests.support.vectors import vectors

PARTS = 3
CHECKS = {
    "options-replayed": "room-kept",
    "watcher-keeps-seat": "leave-frees-seat",
    "refused-patch-resizes": "refusal-changes-nothing",
    "kick-keeps-takeover": "kick-clears-takeover",
}


@pytest.mark.parametrize("part", range(PARTS))
def test_the_model_flags_exactly_the_steps_that_are_marked_as_faults_and_names_each(part):
    for sequence in vectors("rooms")[part::PARTS]:
        marked = [
            (number, CHECKS[it["fault"]]) for number, it in enumerate(sequence["steps"]) if "fault" in it
        ]
        number, problems = first_problems(sequence)
        assert [(number, it.subject) for it in problems] == marked, (sequence["id"], problems)


@pytest.mark.slow
@pytest.mark.parametrize("part", range(PARTS))
def test_the_same_operations_on_the_stand_in_satisfy_the_model(part):
    for sequence in vectors("rooms")[part::PARTS]:
        assert first_problem(play(sequence)) is None, sequence["id"]


def other(value):
    if isinstance(value, list):
        return [*value, 1] if all(isinstance(it, int) for it in value) else []
    return not value if isinstance(value, bool) else value + 1 if isinstance(value, int) else "another"


def alter_a_field(room, rng):
    # No version is predicted, an added field is ignored, and a reading may catch a deal half done.
    holder = rng.choice([room, rng.choice(room["seatList"])])
    name = rng.choice(
        sorted(holder.keys() - {"gameVersion", "accountOnly", "options", "seatList", "watchers"})
    )
    holder[name] = 1 if name == "mySeat" and holder[name] is None else other(holder[name])


def lose(step, push, rng):
    step["pushes"].remove(push)


def repeat(step, push, rng):
    step["pushes"].insert(step["pushes"].index(push), push)


def alter(step, push, rng):
    alter_a_field(push["arguments"][0], rng)


@pytest.mark.parametrize("spoil", [lose, repeat, alter])
def test_a_transcript_with_one_room_push_spoilt_is_flagged_there(spoil):
    rng = random.Random(spoil.__name__)
    for sequence in rng.sample([it for it in vectors("rooms") if "fault" not in it["steps"][-1]], 40):
        steps = sequence["steps"]
        places = [
            (number, place)
            for number, step in enumerate(steps)
            for place, push in enumerate(step["pushes"])
            if push["target"] == "Room" and step["op"] not in ("wait", "close", "Enter", "Exit")
        ]
        if places:
            number, place = rng.choice(places)
            step = copy.deepcopy(steps[number])
            spoil(step, step["pushes"][place], rng)
            found = first_problem(sequence | {"steps": [*steps[:number], step, *steps[number + 1 :]]})
            assert found and found[0] == number, (sequence["id"], number, found)
