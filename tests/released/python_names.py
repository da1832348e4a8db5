"""Prints the public Python names as JSON. It is a process of its own, since Locust patches its importer."""

import ast
import dataclasses
import enum
import importlib
import inspect
import json
import re
import sys

import msgspec

PACKAGES = ("botclients.rooms", "botclients.signalr", "botclients.tienlen", "harness.bridge")
MODULES = ("botclients.game", "botclients.games", "harness.scenario")


def plain(value):
    """The value as JSON, or a mark for one that has no such form."""
    try:
        return json.loads(msgspec.json.encode(value, order="deterministic"))
    except TypeError:
        return "<object>"


def signature_of(function):
    described = {}
    for place, it in enumerate(inspect.signature(function).parameters.values()):
        if it.name == "self":
            continue
        name = {it.VAR_POSITIONAL: "*", it.VAR_KEYWORD: "**"}.get(it.kind, it.name)
        facts = described[name] = {}
        if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD):
            facts["place"] = place
        if it.default is not it.empty:
            facts["default"] = plain(it.default)
    return described


def function_of(function):
    return {"async": inspect.iscoroutinefunction(function), "parameters": signature_of(function)}


def is_ours(kind):
    return kind.__module__.partition(".")[0] in ("botclients", "harness")


def members_of(kind):
    """A field, a property and an attribute are all read alike, so one may become another."""
    names = set()
    for base in filter(is_ours, kind.__mro__):
        names |= {*vars(base), *inspect.get_annotations(base)}
        if inspect.isfunction(init := vars(base).get("__init__")) and not dataclasses.is_dataclass(base):
            names |= set(re.findall(r"self\.(\w+)(?=: | = |, )", inspect.getsource(init)))
    members = {name: getattr(kind, name, None) for name in sorted(names) if not name.startswith("_")}
    return {
        name: function_of(it) if inspect.isfunction(it) or inspect.ismethod(it) else {}
        for name, it in members.items()
    }


def class_of(kind):
    if issubclass(kind, enum.Enum):
        return {"values": {it.name: plain(it.value) for it in kind}}
    described = {"members": members_of(kind)}
    if issubclass(kind, BaseException):
        described["caught as"] = {it.__name__: {} for it in kind.__mro__[1:-2]}
    made_from_arguments = issubclass(kind, msgspec.Struct | tuple) or inspect.isfunction(kind.__init__)
    if made_from_arguments and not getattr(kind, "_is_protocol", False):
        described["parameters"] = signature_of(kind)
    return described


def described(value):
    if inspect.isfunction(value):
        return function_of(value)
    if inspect.isclass(value) and is_ours(value):
        return class_of(value)
    return {"value": plain(value)} if isinstance(value, str | int | float | tuple | dict) else {}


def names_in(module):
    """The names that a module defines. What it imports for its own use is no promise."""
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from (it.id for it in targets if isinstance(it, ast.Name))


def public_names(with_imports):
    found = {}
    # Locust has to patch the standard library before anything else imports `ssl`.
    importlib.import_module("harness.bridge")
    for path in (*PACKAGES, *MODULES):
        module = importlib.import_module(path)
        names = module.__all__ if path in PACKAGES else vars(module) if with_imports else names_in(module)
        found[path] = {it: described(getattr(module, it)) for it in names if not it.startswith("_")}
    game = importlib.import_module("botclients.games").game_named("tien-len")
    found["tien-len"] = {"strategies": {it: {} for it in game.strategies}, "house rules": game.options({})}
    return found


if __name__ == "__main__":
    print(json.dumps(public_names(with_imports="--with-imports" in sys.argv)))
