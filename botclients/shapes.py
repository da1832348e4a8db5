"""The known parts of a JSON message, and the values that a server has added to them."""

import operator
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

MOST_VALUES = 200  # of one message
LONGEST_LIST = 64
LONGEST_TEXT = 400
_LONGEST_KEY = 32
_DEEPEST = 8
_FIRST_ITEMS = 4
_KEPT_BYTES = 2**16
_LONGEST_KEPT = 4096
_UNREADABLE = (ValueError, RecursionError)
# A key that is a number or an id differs from one message to the next, so it is no part of a place.
_VARIABLE_KEY = re.compile(r"\d+|[0-9a-fA-F-]{32,36}")
_SEAT_KEY = re.compile(r"(?:other|next)?(?:seat|player|opponent|owner|of|who|profile)(?:id)?", re.IGNORECASE)


@dataclass(frozen=True)
class Fields:
    """An object, or a list of such objects. `room_key` is the field that says which room one is about."""

    name: str
    known: Mapping[str, "Shape"]
    room_key: str | None = None


@dataclass(frozen=True)
class Events:
    """A list of objects, each with the fields of its `type`."""

    known: Mapping[str, Fields]


@dataclass(frozen=True)
class Arguments:
    name: str
    known: tuple["Shape", ...]


@dataclass(frozen=True)
class Unknown:
    """A message of which nothing is known."""

    name: str


# None stands for a known value, which is not looked into.
Shape = Fields | Events | Arguments | Unknown | None
Plain = bool | int | float | str


@dataclass(frozen=True)
class GameShapes:
    """The parts of the platform's messages that belong to the game."""

    view: Fields | None  # with every field that the game's `view_type` decodes
    events: Events | None
    options: Fields | None
    carry: Fields | None
    action: Fields | None
    result: Fields | None


class Added(msgspec.Struct, frozen=True, array_like=True):
    """One value outside the contract. `about` is the seat or the profile that stands beside it, if any."""

    place: str
    value: Plain | list[Any]
    about: int | str | None = None


class Additions(NamedTuple):
    names: list[str]  # of the outermost things that are unknown, such as "field view.hint"
    values: list[Added]


def fields_of(struct: type[msgspec.Struct], name: str, room_key: str | None = None, **more: Shape) -> Fields:
    return Fields(name, dict.fromkeys(struct.__struct_encode_fields__) | more, room_key)


def shapes_of_view(view_type: type[Any], options: Mapping[str, object]) -> GameShapes:
    """Knows a view's outermost fields and the house rules, and looks into nothing else."""
    rules = Fields("options", dict.fromkeys(options))
    view = fields_of(view_type, "view", options=rules) if issubclass(view_type, msgspec.Struct) else None
    return GameShapes(view, None, rules, None, None, None)


class Reader:
    """Finds the additions to one kind of message. One with none costs a single pass, made in C.

    Many connections are sent the same bytes, so the latest short messages that had none are remembered.
    """

    __slots__ = ("_decode_known", "_kept_bytes", "_plain", "_shape")

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._plain: set[bytes] = set()
        self._kept_bytes = 0
        self._decode_known = msgspec.json.Decoder(_strict_type(shape)).decode

    def additions(self, raw: Raw | bytes, room_id: str | None = None) -> Additions | None:
        """Of a list that is about several rooms, only the values for `room_id` are given."""
        if (text := bytes(raw)) in self._plain:
            return None
        if type(self._shape) is not Unknown:
            try:
                self._decode_known(text)
            except _UNREADABLE:
                pass
            else:
                if self._kept_bytes >= _KEPT_BYTES:
                    self._plain, self._kept_bytes = set(), 0
                if len(text) <= _LONGEST_KEPT:
                    self._plain.add(text)
                    self._kept_bytes += len(text)
                return None
        try:
            parts = list(_unknown_parts(msgspec.json.decode(text), self._shape, "", room_id))
        except _UNREADABLE:
            return Additions(["a value that cannot be read"], [])
        values = (it for part in parts for it in _plain_values(part.value, part.place, part.about, 0))
        names = list(dict.fromkeys(part.name for part in parts))
        return Additions(names[:MOST_VALUES], list(islice(values, MOST_VALUES))) if parts else None


def _strict_type(shape: Shape) -> Any:
    match shape:
        case Fields():
            struct: Any = _strict_struct(shape.known)
            return struct | list[struct] | None
        case Events():
            tagged = [_strict_struct(it.known, tag=kind) for kind, it in shape.known.items()]
            return list[reduce(operator.or_, tagged)]  # type: ignore[misc]
        case Arguments():
            return _strict_struct({str(n): it for n, it in enumerate(shape.known)}, array_like=True)
    return Raw


def _strict_struct(known: Mapping[str, Shape], **config: Any) -> type[msgspec.Struct]:
    names = {f"field{number}": key for number, key in enumerate(known)}
    fields = [(name, _strict_type(known[key]), None) for name, key in names.items()]
    return msgspec.defstruct("Known", fields, rename=names, forbid_unknown_fields=True, gc=False, **config)


class _Part(NamedTuple):
    name: str
    place: str
    value: object
    about: int | str | None = None


def _unknown_parts(value: object, shape: Shape, place: str, room_id: str | None) -> Iterator[_Part]:
    match shape, value:
        case Unknown(name), _:
            yield _Part(name, place, value)
        case Arguments(name, known), list(items):
            for item, inner in zip(items, known, strict=False):
                yield from _unknown_parts(item, inner, place, room_id)
            for index, item in enumerate(items[len(known) : LONGEST_LIST], start=len(known)):
                yield _Part(f"argument {index} of {name}", f"{place}[{index}]", item)
        case Events(known), list(events):
            for event in filter(lambda it: isinstance(it, dict), events):
                fields = dict(event)
                kind = str(fields.pop("type", ""))[:_LONGEST_KEY]
                inner = known.get(kind, Unknown(f"event {kind}"))
                yield from _unknown_parts(fields, inner, f"{place}.events.{kind}", room_id)
        case Fields(), list(items):
            for item in items:
                yield from _unknown_parts(item, shape, place, room_id)
        case Fields(name, known, room_key), dict(fields):
            elsewhere = room_key is not None and fields.get(room_key) != room_id
            for key, item in fields.items():
                if key not in known:
                    label = f"field {name}.{_stable(key)}"
                    inside = f"{place}.{_stable(key)}"
                    yield _Part(label, inside, None if elsewhere else item, _seat_named(fields))
                elif item and known[key] is not None:
                    yield from _unknown_parts(item, known[key], f"{place}.{key}", room_id)


def _stable(key: str) -> str:
    return "*" if _VARIABLE_KEY.fullmatch(key) else key[:_LONGEST_KEY]


def _seat_named(fields: Mapping[str, object]) -> int | str | None:
    for key, value in fields.items():
        if isinstance(value, int | str) and _SEAT_KEY.fullmatch(key):
            return int(value) if isinstance(value, int) else value[:LONGEST_LIST]
    return None


def _plain_values(value: object, place: str, about: int | str | None, depth: int) -> Iterator[Added]:
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(*_UNREADABLE):
            value = msgspec.json.decode(value)
    if isinstance(value, str):
        yield Added(place, value[:LONGEST_TEXT], about)
    elif isinstance(value, bool | int | float):
        yield Added(place, value, about)
    elif isinstance(value, dict) and depth < _DEEPEST:
        if len(value) > _FIRST_ITEMS and all(len(key) <= 3 for key in value):
            yield Added(f"{place}.keys", list(value)[:LONGEST_LIST], about)
        seat = _seat_named(value)
        for key, item in value.items():
            stable = _stable(key)
            whose = key[:LONGEST_LIST] if stable == "*" else about if seat is None else seat
            yield from _plain_values(item, f"{place}.{stable}", whose, depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        yield from _list_values(value[:LONGEST_LIST], place, about, depth)


def _list_values(items: list[Any], place: str, about: int | str | None, depth: int) -> Iterator[Added]:
    """A list of plain values is given whole. So is each column of a list of objects, and its rows as text."""
    flat = all(map(_is_short, items))
    records = all(isinstance(it, dict) and all(map(_is_short, it.values())) for it in items)
    if flat and len(items) > 1:
        yield Added(place, items, about)
    elif records and len(items) > 2:
        for key in items[0]:
            yield Added(f"{place}[].{_stable(key)}", [it.get(key) for it in items], about)
        yield Added(f"{place}[]", [":".join(map(str, it.values()))[:LONGEST_LIST] for it in items], about)
    for index, item in enumerate(items):
        if index < _FIRST_ITEMS:
            yield from _plain_values(item, f"{place}[{index}]", about, depth + 1)
        elif index == len(items) - 1 or not (flat or records):
            yield from _plain_values(item, f"{place}[later]", about, depth + 1)


def _is_short(value: object) -> bool:
    return len(value) <= _LONGEST_KEY if isinstance(value, str) else not isinstance(value, dict | list)
