"""The fields that each of the platform's messages is known to have, whether or not the client reads them."""

from botclients.rooms import models
from botclients.shapes import Arguments, Fields, GameShapes, Shape, fields_of

REFUSAL = Fields(
    "refusal",
    dict.fromkeys(("type", "title", "status", "detail", "instance", "code", "reason", "errors", "traceId")),
)


def _room(game: GameShapes) -> Fields:
    seat = fields_of(models.SeatInfo, "Room.seatList")
    return fields_of(models.Room, "Room", "id", options=game.options, seatList=seat, accountOnly=None)


def push_shapes(game: GameShapes) -> dict[str, Shape]:
    arguments: dict[str, tuple[Shape, ...]] = {
        "Room": (_room(game),),
        "View": (None, game.view, game.events, None, None),
        "Reaction": (None, None, None),
        "Closed": (None, None),
        "LobbyChanged": (None,),
    }
    return {target: Arguments(target, known) for target, known in arguments.items()}


def result_shapes(game: GameShapes) -> dict[str, Shape]:
    """By the hub's method. The others have no result."""
    return {"Enter": _room(game), "Act": None, "Next": None}


def answer_shapes(game: GameShapes) -> dict[str, Shape]:
    """By the method of `RoomsApi`, for the calls on rooms that answer with a body."""
    rooms = ("create_room", "room_by_code", "get_room", "join", "watch", "change_room", "set_seat", "start")
    summary = fields_of(models.RoomSummary, "Summary", "id", code=None)
    totals = fields_of(models.Totals, "stats.totals")
    replay = fields_of(
        models.Replay,
        "Replay",
        "roomId",
        options=game.options,
        carry=game.carry,
        seats=fields_of(models.ReplaySeat, "Replay.seats"),
        actions=fields_of(models.ReplayMove, "Replay.actions", action=game.action),
        result=game.result,
    )
    return {
        **dict.fromkeys(rooms, _room(game)),
        **dict.fromkeys(("list_rooms", "my_rooms"), summary),
        "stats": fields_of(models.Stats, "stats", allTime=totals, week=totals, account=None),
        "history": fields_of(models.HistoryEntry, "history", "roomId"),
        "replay": replay,
        "invites": fields_of(models.Invitation, "invites", "roomId"),
    }
