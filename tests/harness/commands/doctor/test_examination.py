import asyncio
import re

import pytest
from aiohttp import web

from harness.commands.doctor import examine
from harness.config.settings import read_settings
from tests.support.middlebox import altering
from tests.support.proxy import altering_proxy, metric
from tests.support.standin import running_standin

FROM_ROOM = ["hub", "resume", "cut", "hand", "replay"]
STEPS = ["health", "identity", "room", *FROM_ROOM, "leave", "accounts", "deploy", "limits"]


@pytest.fixture(scope="module")
def standin(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("doctor"), "--seed", 1) as server:
        yield server


async def examined(url, show=lambda _: None, flags=None, **how):
    outcomes = await examine(url, read_settings(flags or {}), {}, show, print, **how)
    assert [it.step for it in outcomes] == STEPS
    return {it.step: it for it in outcomes}


def having(status, outcomes):
    return [
        name for name, it in outcomes.items() if it.status == status and name not in ("accounts", "deploy")
    ]


def at(place, change):
    """Changes the REST answers that match `place`, or the arguments of the push of that name."""

    def alter(where, value):
        if where == "hub" and value.get("target") == place:
            change(value["arguments"])
        elif re.fullmatch(place, where):
            change(value)

    return alter


def without_game_id(where, value):
    for room in value if isinstance(value, list) else [value]:
        room.pop("gameId", None)


def with_added_fields(where, value):
    for part in list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []:
        with_added_fields(where, part)
    if isinstance(value, dict) and value:
        value["addedLater"] = {"note": "new"}


REPLAY = "GET /api/rooms/.*/hands/.*"
ALTERED = {
    "config-lacks-version": (
        at("GET /api/config", lambda it: it.pop("apiVersion")),
        ("health", "mismatch in config at $.apiVersion"),
        ["identity", "room", *FROM_ROOM, "leave"],
    ),
    "room-code-is-a-number": (
        at("POST /api/rooms", lambda it: it.update(code=123456)),
        ("room", "mismatch in create_room at $.code: Expected `str`, got `int`"),
        FROM_ROOM,
    ),
    "every-room-lacks-a-field": (without_game_id, ("room", "at $.gameId"), FROM_ROOM),
    "pushed-seat-lacks-a-field": (
        at("Room", lambda it: it[0]["seatList"][1].pop("ready")),
        ("hub", "mismatch in Room at $[0].seatList[1].ready"),
        FROM_ROOM[1:],
    ),
    "no-stateful-reconnect": (
        at("POST .*/negotiate", lambda it: it.pop("useStatefulReconnect")),
        ("resume", "does not offer stateful reconnect"),
        ["cut"],
    ),
    "view-moves-is-text": (
        at("View", lambda it: it[1].update(moves="0")),
        ("hand", "mismatch in View at $[1].moves"),
        ["replay"],
    ),
    "replay-lacks-seed": (at(REPLAY, lambda it: it.pop("seed")), ("replay", "in replay at $.seed"), []),
    "replay-has-another-seed": (at(REPLAY, lambda it: it.update(seed=5)), ("replay", "replay is wrong"), []),
    "history-is-empty": (at("GET /api/rooms/history", list.clear), ("replay", "history lacks the hand"), []),
}


@pytest.mark.parametrize(("alter", "fault", "skipped"), ALTERED.values(), ids=ALTERED)
async def test_an_altered_answer_fails_its_step_and_leaves_no_room(standin, alter, fault, skipped):
    async with altering_proxy(standin.url, alter) as url:
        outcomes = await examined(url)
    step, words = fault
    assert having("fault", outcomes) == [step]
    assert words in outcomes[step].found
    assert outcomes[step].advice
    assert having("skipped", outcomes) == skipped
    assert metric(standin, "tohe_rooms_open") == 0


async def test_added_fields_are_ignored(standin):
    async with altering_proxy(standin.url, with_added_fields) as url:
        outcomes = await examined(url)
    assert having("ok", outcomes) == [name for name in STEPS if name not in ("accounts", "deploy")], outcomes


@pytest.mark.parametrize(
    ("version", "flags", "advised"),
    [("0.6.9", {}, False), ("0.7.0", {}, True), ("0.7.0", {"same-rules": True}, False)],
)
async def test_only_a_version_that_may_have_other_rules_gets_advice(standin, version, flags, advised):
    async with altering_proxy(
        standin.url, at("GET /api/rooms/[0-9a-f-]+", lambda it: it.update(gameVersion=version))
    ) as url:
        room = (await examined(url, flags=flags))["room"]
    assert (room.status, version in room.found, "--same-rules" in (room.advice or "")) == (
        "ok",
        True,
        advised,
    )


async def test_a_proxy_that_refuses_websockets_is_named(standin):
    async with altering_proxy(standin.url, lambda *_: None, websockets=False) as url:
        outcomes = await examined(url)
    assert having("fault", outcomes) == ["hub"]
    assert "WebSocket upgrades" in outcomes["hub"].advice


async def test_a_view_that_never_comes_ends_the_step(standin):
    def rename_views(_, value):
        if isinstance(value, dict) and value.get("target") == "View":
            value["target"] = "Renamed"

    async with altering_proxy(standin.url, rename_views) as url:
        outcomes = await examined(url, patience_s=3)
    assert outcomes["hand"].found == "a seat's next View push did not come within 3 s"


async def test_a_seat_that_is_not_sent_the_last_view_fails_the_hand(standin):
    def hide_from_the_guest(_, value):
        if isinstance(value, dict) and value.get("target") == "View":
            view = value["arguments"][1]
            if view["result"] and view["seat"] == 1:
                value["target"] = "Renamed"

    async with altering_proxy(standin.url, hide_from_the_guest) as url:
        outcomes = await examined(url)
    assert having("fault", outcomes) == ["hand"]
    assert "not sent its last view" in outcomes["hand"].found


@pytest.mark.parametrize(
    ("defect", "words"),
    [("refuse-legal", "must_beat"), ("leak-hand", "is wrong"), ("skip-view", "not sent the view of move")],
)
async def test_a_server_that_plays_wrongly_fails_the_hand(tmp_path, defect, words):
    with running_standin(tmp_path, "--defect", defect, "--seed", 1) as server:
        outcomes = await examined(server.url)
        assert metric(server, "tohe_rooms_open") == 0
    assert having("fault", outcomes) == ["hand"]
    assert words in outcomes["hand"].found


async def test_a_call_that_dies_with_its_socket_fails_only_the_cut(tmp_path):
    with running_standin(tmp_path, "--defect", "call-dies-with-socket", "--seed", 1) as server:
        outcomes = await examined(server.url)
    assert (having("fault", outcomes), having("skipped", outcomes)) == (["cut"], [])
    assert "calls failed when their socket was cut in flight" in outcomes["cut"].found
    assert "OnConnectedAsync" in outcomes["cut"].advice


async def test_an_interrupted_visit_leaves_its_room(standin):
    visit = asyncio.create_task(examined(standin.url, lambda it: it.step == "hub" and visit.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await visit
    assert metric(standin, "tohe_rooms_open") == 0


async def test_a_limit_at_negotiate_is_named_and_is_no_fault(standin):
    async def limit(request):
        return web.Response(status=429) if request.path.endswith("/negotiate") else None

    with altering(standin.url, before=limit) as url:
        outcomes = await examined(url)
    assert (having("limited", outcomes), having("fault", outcomes)) == (["hub"], [])
