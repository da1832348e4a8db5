"""A bug is a few exact changes to the stand-in's source text. The files on disk are never changed.

A place is `module:function`, or a module alone. Modules are named from `harness.standin`, except that
`tienlen.…` is the game's. In new text, each further line takes the indentation of the line that it joins.
"""

import ast
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class DoesNotApply(Exception):
    """The source no longer has the text that a bug changes."""


@dataclass(frozen=True)
class Edit:
    place: str
    old: str | None  # None puts the new text before the function's first statement.
    new: str

    @property
    def module(self) -> str:
        name = self.place.partition(":")[0]
        return f"botclients.{name}" if name.startswith("tienlen.") else f"harness.standin.{name}"

    def applied_to(self, source: str) -> str:
        start, end = self._span(source)
        old = self.old or ""
        if old:
            if (count := source.count(old, start, end)) != 1:
                raise DoesNotApply(f"{self.place} has {old!r} {count} times, not once")
            start = source.index(old, start, end)
        line = source[source.rfind("\n", 0, start) + 1 :]
        indentation = line[: len(line) - len(line.lstrip(" "))]
        new = (self.new if old else f"{self.new}\n").replace("\n", f"\n{indentation}")
        return source[:start] + new + source[start + len(old) :]

    def _span(self, source: str) -> tuple[int, int]:
        """Where the function's body starts and ends, or else the whole module."""
        if not (name := self.place.partition(":")[2]):
            return 0, len(source)
        found = [function for function in _functions(source) if function.name == name]
        if len(found) != 1:
            raise DoesNotApply(f"{self.place} names {len(found)} functions, not one")
        lines, body = source.splitlines(keepends=True), found[0].body[0]
        start = len("".join(lines[: body.lineno - 1])) + body.col_offset
        return start, len("".join(lines[: found[0].end_lineno]))


def swap(place: str, old: str, new: str) -> Edit:
    return Edit(place, old, new)


def drop(place: str, statement: str) -> Edit:
    return Edit(place, statement, "pass")


def before(place: str, statement: str, new: str) -> Edit:
    return Edit(place, statement, f"{new}\n{statement}")


def after(place: str, statement: str, new: str) -> Edit:
    return Edit(place, statement, f"{statement}\n{new}")


def first(place: str, new: str) -> Edit:
    return Edit(place, None, new)


@dataclass(frozen=True)
class Bug:
    name: str
    subject: str
    sentence: str
    checks: tuple[str, ...]  # A catch counts only under one of these.
    edits: tuple[Edit, ...]

    def sources(self) -> dict[str, str]:
        """The text of each module that the bug changes, by the module's name."""
        sources: dict[str, str] = {}
        try:
            for edit in self.edits:
                source = sources.get(edit.module) or source_path(edit.module).read_text(encoding="utf-8")
                sources[edit.module] = edit.applied_to(source)
            for module, source in sources.items():
                compile(source, module, "exec")
        except (DoesNotApply, SyntaxError, FileNotFoundError) as error:
            raise DoesNotApply(f"the bug {self.name} cannot be planted: {error}") from None
        return sources


class Subject:
    """Collects the bugs of one part of the contract."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.bugs: list[Bug] = []

    def add(self, name: str, checks: str, sentence: str, *edits: Edit) -> None:
        self.bugs.append(Bug(name, self.name, sentence, tuple(checks.split()), edits))


def source_path(module: str) -> Path:
    return ROOT / f"{module.replace('.', '/')}.py"


@cache
def _functions(source: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    nodes = ast.walk(ast.parse(source))
    return [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
