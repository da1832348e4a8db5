"""The stand-in against transcripts of the platform's own room code."""

import re
from collections import defaultdict

import msgspec
import pytest

from tests.support.transcript_player import play, room_of
from tests.support.vectors import vectors

PARTS = 3
VARYING = re.compile(r'"(at|finishedAt|loadedAt|traceId|gameVersion)":(?:"[^"]*"|[^,}]*)')


def comparable(sequence, names):
    """What each step showed, less all that varies. `names` replaces ids and codes."""
    text = VARYING.sub(r'"\1":null', msgspec.json.encode(sequence["steps"]).decode())
    for old, new in names.items():
        text = text.replace(f'"{old}"', f'"{new}"')
    shown, deleted = [], set()
    for step in msgspec.json.decode(text):
        if step["op"] == "deleteProfile" and step["status"] == 204:
            deleted.add(sequence["actors"][step["actor"]]["profileId"])
        outcome = {
            "status": step.get("status"),
            "answer": answer_of(step, deleted),
            "error": step.get("error"),
        }
        shown.append(outcome | effects_of(step))
    return shown


def answer_of(step, deleted):
    """Leaves out what the parts that were replaced for the recording made."""
    op, status, answer = step["op"], step.get("status"), step["answer"]
    if op in ("health", "config") or status == 422:
        return None
    if op in ("list", "mine") and status == 200:
        summaries = [summary | {"code": None} for summary in answer]
        return summaries if op == "list" else sorted(summaries, key=lambda summary: summary["id"])
    if op == "replay" and status == 200:
        for seat in answer["seats"]:
            if seat["profileId"] in deleted or (seat["profileId"] and seat["name"] is None):
                seat.clear()
    return answer


def effects_of(step):
    """Order holds only within one connection and room."""
    pushes, stored = defaultdict(list), defaultdict(list)
    for push in step["pushes"]:
        arguments = push["arguments"]
        if push["target"] == "View":
            arguments = [*arguments[:4], arguments[4] is not None]
        pushes[push["connection"], room_of(push)].append([push["target"], *arguments])
    for row in step.get("stored", ()):
        stored[row["room"]].append(row)
    return {"pushes": dict(pushes), "stored": dict(stored)}


def shown_by_stand_in(recorded, *defects):
    played, names = play(recorded, *defects), {}
    for ours, theirs in zip(played["steps"], recorded["steps"], strict=True):
        if ours["op"] == "create" and ours["status"] == theirs["status"] == 200:
            names |= {ours["answer"][field]: theirs["answer"][field] for field in ("id", "code")}
    return comparable(played, names)


def sound_steps(recorded):
    """How many steps come before the platform's fault. A seated player's `watch` is part of one."""
    spoilt = {None: 0, "watcher-keeps-seat": 2}.get(recorded["steps"][-1].get("fault"), 1)
    return len(recorded["steps"]) - spoilt


@pytest.mark.parametrize("part", range(PARTS))
def test_the_stand_in_does_as_the_platform_did_but_for_its_faults(part):
    for recorded in vectors("rooms")[part::PARTS]:
        ours, theirs = shown_by_stand_in(recorded), comparable(recorded, {})
        sound = sound_steps(recorded)
        first = next((number for number in range(sound) if ours[number] != theirs[number]), None)
        if first is not None and recorded["steps"][first]["op"] == "wait":
            # The platform restarts the turn timer at any Enter, leave or takeover. That fault is not marked.
            ours = shown_by_stand_in(recorded, "timer-reset")
        for number in range(sound):
            assert ours[number] == theirs[number], f"{recorded['id']}, step {number}"
        if sound < len(ours):
            assert ours[-1] != theirs[-1], f"{recorded['id']} has the platform's fault"


def test_with_its_defect_the_stand_in_shows_each_fault_exactly_as_the_platform_did():
    marked = [sequence for sequence in vectors("rooms") if "fault" in sequence["steps"][-1]]
    assert marked
    for recorded in marked:
        shown = shown_by_stand_in(recorded, "timer-reset", recorded["steps"][-1]["fault"])
        for number, (ours, theirs) in enumerate(zip(shown, comparable(recorded, {}), strict=True)):
            assert ours == theirs, f"{recorded['id']}, step {number}"


def last_steps(fault):
    """For each sequence that ends in this fault, the stand-in's last step and all those before it."""
    marked = [sequence for sequence in vectors("rooms") if sequence["steps"][-1].get("fault") == fault]
    assert marked
    for recorded in marked:
        *earlier, last = play(recorded)["steps"]
        yield last, earlier


def test_new_options_do_not_change_the_last_hand_at_a_restart():
    for enter, earlier in last_steps("options-replayed"):
        room = enter["args"]["room"]
        assert enter["answer"]["status"] == "between"
        pushes = [push for step in [*earlier, enter] for push in step["pushes"] if room_of(push) == room]
        *_, before, after = [push["arguments"][1] for push in pushes if push["target"] == "View"]
        assert (after["options"], after["lines"]) == (before["options"], before["lines"])


def test_a_player_who_asked_to_watch_can_still_leave():
    for leave, earlier in last_steps("watcher-keeps-seat"):
        watched = earlier[-1]["answer"]
        player = watched["seatList"][watched["mySeat"]]["profileId"]
        assert player not in watched["watchers"]
        assert leave["status"] == 204
        for push in leave["pushes"]:
            if push["target"] == "Room":
                assert player not in [seat["profileId"] for seat in push["arguments"][0]["seatList"]]


def test_a_refused_change_leaves_the_seats():
    for get, earlier in last_steps("refused-patch-resizes"):
        assert earlier[-1]["status"] == 400
        assert get["answer"]["seats"] != earlier[-1]["args"]["body"]["seats"]


def test_removing_a_player_ends_the_takeover():
    for removal, _ in last_steps("kick-keeps-takeover"):
        assert removal["answer"]["seatList"][removal["args"]["seat"]]["bot"] is None
