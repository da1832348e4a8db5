"""Faults that the stand-in does not know, made by altering its answers on the way."""

import itertools
import json

import pytest
from aiohttp import web

from tests.support.cli import rooms_harness, run
from tests.support.middlebox import altering
from tests.support.standin import running_standin

QUICK = ("--tables", 2, "--hands", 4, "--think", 0, "--recovery-deadline", 5)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("server"), "--short-timers") as standin:
        yield standin


def once(alter, target="View", when=lambda *arguments: arguments[1]["moves"] == 5):
    """Alters the first push that fits. `alter` takes the record and its arguments."""
    met = itertools.count()

    def hub(record):
        if record.get("target") == target and when(*record["arguments"]) and not next(met):
            return alter(record, *record["arguments"])
        return None

    return {"hub": hub}


def answer_to(ending, alter):
    return {"rest": lambda path, body: alter(body) if ending in path else None}


def first_null_completion(**instead):
    met = itertools.count()

    def hub(record):
        if record["type"] == 3 and record.get("result") is None and not next(met):
            return [{"type": 3, "invocationId": record["invocationId"], **instead}]
        return None

    return {"hub": hub}


def add_one(values, key):
    values[key] += 1


def grow_hands(stats, calls=itertools.count()):  # noqa: B008
    stats["allTime"]["hands"] += next(calls)


FAULTS = {
    "a count is off": (
        once(lambda _, __, view, *___: add_one(view["counts"], 0)),
        {"referee", "views-agree"},
    ),
    "an event names another seat": (
        once(lambda _, __, ___, events, *____: add_one(events[0], "seat")),
        {"referee"},
    ),
    "a view loses its events": (once(lambda _, __, ___, events, *____: events.clear()), {"view-delivery"}),
    "a view has no turn": (once(lambda _, __, view, *___: view.update(turn="north")), {"contract"}),
    "a view is garbage": (once(lambda *_: ["<html>\x1e"]), {"contract"}),
    "a view is nested without end": (once(lambda *_: ["[" * 100_000 + "\x1e"]), {"contract"}),
    "a record never ends": (once(lambda *_: ["x" * 500_000] * 5), {"contract"}),
    "the server closes": (once(lambda *_: [{"type": 7}]), {"connection-kept"}),
    "a view has an absurd move": (
        once(lambda _, __, view, *___: view.update(moves=10**15)),
        {"referee", "view-delivery"},
    ),
    "a view has an absurd seat": (once(lambda _, __, view, *___: view.update(seat=77)), {"hidden-cards"}),
    "a room has an absurd seat": (
        once(lambda _, room: room.update(handSeats=[0, 9]), "Room", lambda room: room["status"] == "playing"),
        {"contract"},
    ),
    "the hub throws": (first_null_completion(error="<b>boom</b>\x1b[2J"), {"server-errors"}),
    # The first completion may be that of an action, which has then run though it was refused.
    "a refusal is invented": (
        first_null_completion(result="<script>x</script>"),
        {"refusal-explained", "action-once"},
    ),
    "every call throws": (
        {"hub": lambda it: it.update(error="no") if it["type"] == 3 and it.get("result") is None else None},
        {"server-errors"},
    ),
    "a flood of pushes": (
        once(lambda *_: ['{"type":1,"target":"X","arguments":[]}\x1e' * 9000] * 20),
        {"contract"},
    ),
    "a turn has too much time": (
        once(lambda record, *_: record["arguments"].__setitem__(4, 99_000)),
        {"turn-timer"},
    ),
    "a replay has another seed": (answer_to("/hands/", lambda body: add_one(body, "seed")), {"replay"}),
    "a replay is a page": (
        answer_to("/hands/", lambda _: web.Response(text="<html>", content_type="text/html")),
        {"contract"},
    ),
    "statistics drift": (answer_to("/stats", grow_hands), {"statistics"}),
    "history is empty": (answer_to("/history", lambda body: body.clear()), {"history"}),
    "history fails": (answer_to("/history", lambda _: web.Response(status=500)), {"server-errors"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_an_altered_answer_fails_the_run_under_the_right_check(server, tmp_path, fault):
    how, checks = FAULTS[fault]
    with altering(server.url, **how) as url:
        done = run(tmp_path, "--target", url, *QUICK)
    assert done.code == 1, done
    assert checks & done.summary["violations"].keys(), done
    assert "\x1b" not in done.stdout
    assert not any("crashed" in reason for reason in done.summary["reasons"]), done


def test_added_fields_pushes_and_events_are_no_fault(server, tmp_path):
    def hub(record):
        if record.get("target") == "View":
            record["arguments"][1]["region"] = "eu"
            record["arguments"][2].append({"type": "sparkle"})
            return [record | {"headers": {}}, {"type": 1, "target": "Tip", "arguments": [7]}]
        if isinstance(record.get("result"), dict):
            record["result"]["node"] = 2
        return [record | {"headers": {}}]

    with altering(
        server.url, hub, lambda _, body: body.update(extra=1) if isinstance(body, dict) else None
    ) as url:
        done = run(tmp_path, "--target", url, *QUICK)
    assert done.code == 0, done
    drift = {"field view.region", "event sparkle", "push Tip", "field Room.node", "field Replay.extra"}
    assert drift <= done.summary["drift"].keys()
    assert "push Tip" in (done.out / "summary.md").read_text()


@pytest.mark.slow
def test_one_card_of_a_neighbour_fails_the_run_and_its_evidence_is_judged_again(server, tmp_path):
    hands = {}

    def hub(record):
        if record.get("target") == "View":
            room, view = record["arguments"][:2]
            hands[room, view["seat"]] = view["hand"]
            if view["moves"] and (cards := hands.get((room, (view["seat"] + 1) % view["seats"]))):
                view["trace"] = f"t{cards[-1] + 300}"

    with altering(server.url, hub) as url:
        done = run(tmp_path, "--target", url, "--tables", 4, "--hands", 300, "--think", 0, "--fail-fast")
    assert (done.code, done.summary["violations"]) == (1, {"hidden-cards": 1}), done
    again = rooms_harness("judge", done.out / done.summary["evidence"][0]["file"], cwd=tmp_path)
    assert (again.code, "1 found, as in the run" in again.stdout) == (1, True), again


@pytest.mark.slow
def test_a_disagreement_under_an_unknown_version_is_inconclusive_and_names_both(server, tmp_path):
    def hub(record):
        if record.get("target") == "Room":
            record["arguments"][0]["gameVersion"] = "9.9.9"
        elif record.get("target") == "View" and record["arguments"][1]["moves"] == 5:
            record["arguments"][1]["first"] ^= True

    with altering(server.url, hub) as url:
        done = run(tmp_path, "--target", url, *QUICK)
        same = run(tmp_path, "--target", url, *QUICK, "--same-rules", "--fail-fast", out="same")
    assert (done.code, same.code) == (3, 1), (done, same)
    assert any("9.9.9" in reason and "0.6.3" in reason for reason in done.summary["reasons"])
    assert done.summary["violations"] == done.summary["other_version"] != {}
    assert json.loads((done.out / done.summary["evidence"][0]["file"]).read_text())["game_version"] == "9.9.9"
    again = [[done.out], [done.out, "--same-rules"], [same.out]]
    assert [rooms_harness("judge", *it, cwd=tmp_path).code for it in again] == [3, 1, 1]
