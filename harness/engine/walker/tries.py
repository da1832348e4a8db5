"""Every single thing that an actor can try on a room."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from botclients.rooms import Room, RoomsApi, RoomSettings, RoomsHub
from botclients.rooms.codes import LONGEST_ACTION, REACTIONS
from harness.engine.walker.cast import NO_GAME, Actor, Cast
from harness.engine.walker.moves import legal_action
from harness.scenario import SERVER_BOT_LEVELS

Run = Callable[[Cast, Actor, Room], Awaitable[object]]
MOST_LINES = 2


class _WithoutDefaults(RoomSettings, omit_defaults=True, frozen=True):
    """It leaves the server to fill in its defaults."""


def _nothing(room: Room) -> None:
    return None


@dataclass(frozen=True)
class Try:
    name: str
    run: Run
    weight: float = 1.0  # how often it is tried in each situation, against the others
    # What else of the room decides the answer, besides its status and the caller's role.
    depends_on: Callable[[Room], object] = _nothing
    ends_waits: bool = False  # it may deal, or bring back a player, so that no timer runs out
    hosts: str = ""  # the kind of host's call that it is; all of a kind get one refusal from anybody else
    anywhere: bool = False  # neither the room nor the caller's role matters
    limited: bool = False  # it counts against a rate limit of the platform
    destroys: bool = False  # only a disposable profile does it
    by_kinship: bool = False  # the room's `entry` matters, and the caller's account, age and switch


def _rest(method: Callable[..., Awaitable[object]]) -> Run:
    return lambda cast, actor, room: cast.rest(actor, method, room.id)


def _of_game(method: Callable[..., Awaitable[object]], game_id: str | None = None) -> Run:
    return lambda cast, actor, room: cast.rest(actor, method, game_id or cast.game.id)


def _change(fields: Callable[[Cast, Room], dict[str, Any]]) -> Run:
    return lambda cast, actor, room: cast.rest(actor, RoomsApi.change_room, room.id, **fields(cast, room))


def _set_seat(fits: Callable[[Room, int], bool], bots: tuple[str | None, ...]) -> Run:
    async def run(cast: Cast, actor: Actor, room: Room) -> None:
        seat = cast.rng.choice([it for it in range(len(room.seat_list) + 1) if fits(room, it)] or [1])
        await cast.rest(actor, RoomsApi.set_seat, room.id, seat, cast.rng.choice(bots))

    return run


def _holder(room: Room, seat: int) -> str | None:
    return room.seat_list[seat].profile_id if seat < len(room.seat_list) else "nobody's"


def _has_guest(room: Room, seat: int) -> bool:
    return seat < len(room.seat_list) and _holder(room, seat) not in (None, room.host_profile_id)


def _has_host(room: Room, seat: int) -> bool:
    return _holder(room, seat) == room.host_profile_id


def _may_be_set(room: Room, seat: int) -> bool:
    return seat < len(room.seat_list) and not _has_host(room, seat)


def _some_options(cast: Cast) -> dict[str, Any]:
    options = cast.rng.choice(cast.game.option_sets())
    return {name: it for name, it in options.items() if cast.rng.random() < 0.6} | {"noSuchRule": True}


def _other_options(cast: Cast, room: Room) -> dict[str, Any]:
    """They leave out every rule that the room has changed, which must go back to its default."""
    defaults = cast.game.options({})
    return {
        name: it for name, it in _some_options(cast).items() if room.options.get(name) == defaults.get(name)
    }


def _bad_options(cast: Cast) -> dict[str, Any]:
    return {cast.rng.choice(list(cast.game.options({})) or ["noSuchRule"]): "no such value"}


def some_settings(cast: Cast) -> RoomSettings:
    rng = cast.rng
    return rng.choice((RoomSettings, _WithoutDefaults))(
        seats=cast.seats_near(rng.choice((2, 3, 3, 4, 4))),
        is_public=rng.random() < 0.5,
        # A hand with server bots is slow.
        bots_fill=rng.random() < 0.3,
        bot_level=rng.choice(("easy", "easy", "normal", "normal", "hard")),
        bots_take_over=rng.random() < 0.7,
        turn_seconds=rng.choice((0, 0, 2, 20, 45, 120)),
        options=_some_options(cast),
        spectators=rng.random() < 0.7,
    )


async def _create_one_too_many(cast: Cast, actor: Actor, _: Room) -> None:
    made = [await cast.rest(actor, RoomsApi.create_room, cast.game.id, some_settings(cast)) for _ in range(3)]
    await cast.rest(actor, RoomsApi.my_rooms)
    for room in filter(None, made):
        await cast.rest(actor, RoomsApi.leave, room.id)
        cast.closed.append(room)


async def leave(cast: Cast, actor: Actor, room: Room) -> None:
    room = cast.rooms.get(room.id, room)
    await cast.rest(actor, RoomsApi.leave, room.id)
    if _sits_and_watches(actor, room):
        # The platform takes the first leave for that of a watcher.
        await cast.rest(actor, RoomsApi.get_room, room.id)
        await cast.rest(actor, RoomsApi.leave, room.id)
    await look_at(cast, room, but=actor)


def _sits_and_watches(actor: Actor, room: Room) -> bool:
    return actor.id in room.watchers and room.seat_of(actor.id) is not None


async def look_at(cast: Cast, room: Room, but: Actor | None = None) -> bool:
    """Returns False if the room was not found, and may yet be loaded."""
    room = cast.rooms.get(room.id, room)
    loading = cast.services.observers.rooms_may_be_loading(cast.services.clock.now())
    for actor in cast.players(room):
        if actor is not but and await cast.rest(actor, RoomsApi.get_room, room.id) is not None:
            return True
    if loading or cast.services.observers.rooms_may_be_loading(cast.services.clock.now()):
        return False
    cast.note_closed(room.id)
    return True


async def _come_back(cast: Cast, actor: Actor, room: Room) -> None:
    """Nothing of the first stay may be left, such as a ready mark."""
    await say_next(cast, actor, room)
    await leave(cast, actor, room)
    await cast.rest(actor, RoomsApi.join, room.id)


async def _shrink_and_grow(cast: Cast, actor: Actor, room: Room) -> None:
    """The last seat is cut off and comes back with its score, and a newcomer prefers it to a server bot's."""
    await cast.rest(actor, RoomsApi.set_seat, room.id, room.seats - 1, None)
    for seats in (room.seats - 1, room.seats):
        await cast.rest(actor, RoomsApi.change_room, room.id, seats=seats)
    if actor.id == room.host_profile_id:
        for newcomer in [it for it in cast.actors if room.seat_of(it.id) is None][:1]:
            await cast.rest(newcomer, RoomsApi.join, room.id)


async def _by_code(cast: Cast, actor: Actor, room: Room) -> None:
    if await cast.services.platform.code_lookups.take_if_free():
        code = cast.rng.choice((room.code, f"{room.code[:3]} {room.code[3:]}"))
        await cast.rest(actor, RoomsApi.room_by_code, code)


async def _enter(cast: Cast, actor: Actor, room: Room) -> None:
    await cast.enter(await cast.line_of(actor), room.id)


async def _enter_on_another_line(cast: Cast, actor: Actor, room: Room) -> None:
    if len(actor.lines) >= MOST_LINES:
        await cast.hang_up(actor, actor.lines[0])
    await cast.enter(await cast.connect(actor), room.id)


async def exit_room(cast: Cast, actor: Actor, room: Room) -> None:
    if (line := await cast.line_of(actor, room.id)) is not None:
        line.rooms.discard(room.id)
        await cast.hub(line, RoomsHub.exit, room.id)


async def _hang_up(cast: Cast, actor: Actor, room: Room) -> None:
    if (line := await cast.line_of(actor, room.id)) is not None:
        if line.client.connection is not None and cast.rng.random() < 0.3:
            line.client.connection.abandon()
        await cast.hang_up(actor, line)


def act(padding: int = 0) -> Run:
    async def run(cast: Cast, actor: Actor, room: Room) -> None:
        """Whoever it is sends what the player on turn could play."""
        action = next(filter(None, (legal_action(cast, it, room) for it in cast.players(room))), {})
        action |= {"padding": "x" * padding} if padding else {}
        await cast.hub(await cast.line_of(actor, room.id), RoomsHub.act, room.id, action)

    return run


async def say_next(cast: Cast, actor: Actor, room: Room) -> None:
    await cast.hub(await cast.line_of(actor, room.id), RoomsHub.next, room.id)


def _react(*names: str, times: int = 1) -> Run:
    async def run(cast: Cast, actor: Actor, room: Room) -> None:
        for _ in range(times):
            await cast.hub(
                await cast.line_of(actor, room.id), RoomsHub.react, room.id, cast.rng.choice(names)
            )

    return run


async def everybody_reacts(cast: Cast, _: Actor, room: Room) -> None:
    for actor in cast.players(room):
        await _react(*REACTIONS)(cast, actor, room)


async def _toggle_lobby(cast: Cast, actor: Actor, _: Room) -> None:
    if (line := await cast.line_of(actor)) is not None:
        line.in_lobby = not line.in_lobby
        await cast.hub(line, RoomsHub.watch_lobby if line.in_lobby else RoomsHub.unwatch_lobby, cast.game.id)


def _replay(back: int) -> Run:
    return lambda cast, actor, room: cast.rest(actor, RoomsApi.replay, room.id, max(1, room.hand - back))


async def delete_profile(cast: Cast, actor: Actor, _: object = None) -> None:
    # The platform would keep that seat for good, and so never close the room.
    for room in [it for it in cast.rooms.values() if _sits_and_watches(actor, it)]:
        await leave(cast, actor, room)
    rooms = [room for room in cast.rooms.values() if room.seat_of(actor.id) is not None]
    await cast.rest(actor, RoomsApi.delete_profile)
    actor.deleted = True
    for room in rooms:
        await look_at(cast, room, but=actor)


Fields = Callable[[Cast, Room], dict[str, Any]]
_CHANGES: dict[str, Fields] = {
    "lock": lambda cast, room: {"locked": not room.locked},
    "privacy": lambda cast, room: {"is_public": not room.is_public},
    "spectators": lambda cast, room: {"spectators": not room.spectators},
    "grow": lambda cast, room: {"seats": cast.seats_near(room.seats + 1)},
    "shrink": lambda cast, room: {"seats": cast.seats_near(room.seats - 1)},
    "fill": lambda cast, room: {"bots_fill": not room.bots_fill},
    "takeover": lambda cast, room: {"bots_take_over": not room.bots_take_over},
    "level": lambda cast, room: {"bot_level": cast.rng.choice(SERVER_BOT_LEVELS)},
    "timer": lambda cast, room: {"turn_seconds": cast.rng.choice((0, 2, 30, 120))},
    "rules": lambda cast, room: {"options": _other_options(cast, room)},
}
_CHANGE_DEPENDS_ON: dict[str, Callable[[Room], object]] = {
    "spectators": lambda room: (room.spectators, bool(room.watchers)),
    "shrink": lambda room: room.seats > 2 and _kind_of_seat(room, room.seats - 1),
    "lock": lambda room: room.locked,
    "privacy": lambda room: room.is_public,
    "level": lambda room: any(it.bot for it in room.seat_list),
}
_BAD_SETTINGS: list[dict[str, Any]] = [
    *({"seats": seats} for seats in (1, 5, 9)),
    *({"turn_seconds": seconds} for seconds in (-1, 121)),
    *({"entry": entry} for entry in ("account", "own", "no such entry")),
    {"bot_level": "no such level"},
    {"options": None},
]
_ANY_BOT = (None, *SERVER_BOT_LEVELS)


def _spoilt(cast: Cast, bad: dict[str, Any]) -> dict[str, Any]:
    if bad.get("seats") in cast.game.seat_counts:
        return {"seats": cast.game.seat_counts[-1] + 1}
    return {"options": _bad_options(cast)} if "options" in bad else bad


def _create_badly(bad: dict[str, Any], game_id: str | None = None) -> Run:
    return lambda cast, actor, room: cast.rest(
        actor, RoomsApi.create_room, game_id or cast.game.id, RoomSettings(**_spoilt(cast, bad))
    )


def change_badly(bad: dict[str, Any]) -> Run:
    """The good changes that come with the bad one must not be made either."""

    async def run(cast: Cast, actor: Actor, room: Room) -> None:
        good = {"locked": not room.locked, "seats": cast.seats_near(3 + (room.seats < 4))}
        await cast.rest(actor, RoomsApi.change_room, room.id, **good | _spoilt(cast, bad))
        await look_at(cast, room)

    return run


def _kind_of_seat(room: Room, seat: int) -> tuple[bool, bool]:
    return any(it.profile_id for it in room.seat_list[seat:][:1]), any(
        it.bot for it in room.seat_list[seat:][:1]
    )


def is_full(room: Room) -> bool:
    return all(it.profile_id or it.bot for it in room.seat_list)


def _fullness(room: Room) -> tuple[bool, bool]:
    return all(it.profile_id for it in room.seat_list), is_full(room)


def _can_deal(room: Room) -> tuple[bool, bool]:
    return room.bots_fill, sum(bool(it.profile_id or it.bot) for it in room.seat_list) > 1


def _has_gap(room: Room) -> bool:
    """Whether game seats and room seats differ."""
    return room.hand_seats != list(range(len(room.hand_seats)))


def _listed_as(room: Room) -> object:
    host_first = room.seat_of(room.host_profile_id) == 0
    return room.is_public, room.locked, host_first, any(it.bot for it in room.seat_list)


def _at_stake_in_shrinking(room: Room) -> object:
    may_shrink = room.seats > 2 and not _has_host(room, room.seats - 1)
    return may_shrink and (any(room.scores[-1:]), any(it.bot for it in room.seat_list[:-1]))


def _several_connected(room: Room) -> bool:
    return sum(bool(it.profile_id and it.connected and not it.ready) for it in room.seat_list) > 1


def has_takeover(room: Room) -> bool:
    return any(it.bot and it.profile_id for it in room.seat_list)


LEAVE = Try("leave", leave, 3, lambda room: (room.bots_fill, _can_deal(room)), ends_waits=True)
GET = Try("get", _rest(RoomsApi.get_room), 1, lambda room: room.is_public)
BY_CODE = Try("code", _by_code, 0.7, limited=True)
TRIES = (
    Try("join", _rest(RoomsApi.join), 3, lambda room: (room.locked, _fullness(room))),
    Try("watch", _rest(RoomsApi.watch), 2, lambda room: (room.spectators, room.is_public)),
    LEAVE,
    Try("come back", _come_back, 1, _several_connected, ends_waits=True),
    GET,
    BY_CODE,
    Try("list", _of_game(RoomsApi.list_rooms), 1.5, _listed_as),
    Try("list another game", _of_game(RoomsApi.list_rooms, NO_GAME), anywhere=True),
    Try("mine", lambda cast, actor, room: cast.rest(actor, RoomsApi.my_rooms)),
    Try("history", _of_game(RoomsApi.history), 1, has_takeover),
    Try("stats", _of_game(RoomsApi.stats), 1, has_takeover),
    Try("history of another game", _of_game(RoomsApi.history, NO_GAME), anywhere=True),
    Try("stats of another game", _of_game(RoomsApi.stats, NO_GAME), anywhere=True),
    Try("replay", _replay(0), 2),
    Try("earlier replay", _replay(1), 1, lambda room: room.hand > 1),
    Try(
        "invite",
        lambda cast, actor, room: cast.rest(actor, RoomsApi.invite, room.id, actor.id),
        anywhere=True,
    ),
    Try("invites", lambda cast, actor, room: cast.rest(actor, RoomsApi.invites), anywhere=True),
    *(Try(f"create with {it}", _create_badly(it), anywhere=True) for it in _BAD_SETTINGS),
    Try("create for another game", _create_badly({}, NO_GAME), anywhere=True),
    Try("create too many", _create_one_too_many, anywhere=True),
    Try("start", _rest(RoomsApi.start), 1, _can_deal, ends_waits=True, hosts="start"),
    *(
        Try(f"change {name}", _change(it), 1, _CHANGE_DEPENDS_ON.get(name, _nothing), hosts="change")
        for name, it in _CHANGES.items()
    ),
    *(Try(f"change to {it}", change_badly(it), 0.3, hosts="change badly") for it in _BAD_SETTINGS),
    Try("shrink and grow", _shrink_and_grow, 3, _at_stake_in_shrinking, hosts="seat"),
    Try("remove", _set_seat(_has_guest, (None, *_ANY_BOT)), 3, has_takeover, hosts="seat"),
    Try("seat a bot", _set_seat(lambda room, it: _holder(room, it) is None, _ANY_BOT), 3, hosts="seat"),
    Try("own seat", _set_seat(_has_host, _ANY_BOT), 0.5, hosts="seat"),
    Try("no such seat", _set_seat(lambda room, it: it == len(room.seat_list), _ANY_BOT), 0.4, hosts="seat"),
    Try("no such bot", _set_seat(_may_be_set, ("no such level",)), 1, hosts="seat"),
    Try("enter", _enter, 2, _has_gap, ends_waits=True),
    Try("enter again", _enter_on_another_line, 1.5, ends_waits=True),
    Try("exit", exit_room, 1.5),
    Try("hang up", _hang_up, 1.5),
    Try("act", act(), 2),
    Try("long action", act(LONGEST_ACTION), 2, anywhere=True),
    Try("next", say_next, 2, _can_deal, ends_waits=True),
    Try("react", _react(*REACTIONS), 1.5, _has_gap),
    Try("react twice", _react(*REACTIONS, times=2), 0.7),
    Try("everybody reacts", everybody_reacts, 0.2),
    Try("no such reaction", _react("no such reaction"), 0.4),
    Try("lobby", _toggle_lobby, 4, anywhere=True),
    Try("delete", delete_profile, 2, ends_waits=True, destroys=True),
)
