"""The fields that the game's own values are known to have."""

from botclients.shapes import Events, Fields, GameShapes, fields_of
from botclients.tienlen.combos import Combo
from botclients.tienlen.events import EVENT_SHAPES
from botclients.tienlen.options import HouseRules
from botclients.tienlen.view import Chop, InstantWin, Line, Result, View

_OPTIONS = fields_of(HouseRules, "options")
_COMBO = fields_of(Combo, "combo")
_LINE = fields_of(Line, "line")
_INSTANT = fields_of(InstantWin, "instant")
_RESULT = fields_of(Result, "result", lines=_LINE, instant=_INSTANT)
_IN_EVENTS = {"combo": _COMBO, "line": _LINE, "result": _RESULT}

SHAPES = GameShapes(
    view=fields_of(
        View,
        "view",
        options=_OPTIONS,
        table=_COMBO,
        chain=fields_of(Chop, "chop"),
        lines=_LINE,
        instant=_INSTANT,
        result=_RESULT,
    ),
    events=Events(
        {
            kind: Fields(f"events.{kind}", {key: _IN_EVENTS.get(key) for key in it.__struct_encode_fields__})
            for kind, it in EVENT_SHAPES.items()
        }
    ),
    options=_OPTIONS,
    carry=Fields("carry", {"leader": None}),
    action=Fields("action", {"type": None, "cards": None}),
    result=_RESULT,
)
