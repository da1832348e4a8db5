"""Shows that a bug changes what a client can see, by playing the same tours with and without it."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from planted.bug import ROOT, Bug, first
from planted.planting import environment_with

_LONGEST_PLAY_S = 300
_MOST_CHARACTERS = 140
_ABSENT = "(nothing)"
# This is planted as a bug is, and reorders the tours as a bug does, so neither can pass for a difference.
_NO_BUG = Bug("no-bug", "dealing", "Nothing changes.", (), (first("store:open_store", "pass"),))


class Seen(NamedTuple):
    tour: str
    step: str
    what: str
    value: object


class TourFailed(Exception):
    """The tour itself broke, which shows nothing about a bug."""


def show(bugs: Sequence[Bug], at_once: int) -> bool:
    """Prints each bug's first difference, and returns whether every bug has one."""
    clean = {tour: list(seen) for tour, seen in itertools.groupby(_play(None), lambda seen: seen.tour)}
    if noise := first_difference(clean, _play(_NO_BUG)):
        print(f"Two clean plays differ: {noise}")
        return False
    print(f"Two clean plays agree on all {sum(map(len, clean.values()))} things seen.", flush=True)

    def look(bug: Bug) -> bool:
        try:
            with closing(_play(bug)) as seen:
                difference = first_difference(clean, seen)
            words = difference or "NO DIFFERENCE"
        except TourFailed as failure:
            difference, words = None, f"NOT SHOWN: {failure}"
        print(f"{bug.name}: {words}\n", end="", flush=True)
        return difference is not None

    with ThreadPoolExecutor(at_once) as pool:
        shown = sum(pool.map(look, bugs))
    print(f"{shown} of {len(bugs)} bugs change what a client sees.")
    return shown == len(bugs)


def first_difference(clean: dict[str, list[Seen]], play: Iterable[Seen]) -> str | None:
    for tour, seen in itertools.groupby(play, lambda seen: seen.tour):
        for right, got in itertools.zip_longest(clean[tour], seen):
            if right != got:
                return f"[{tour}] {_in_words(right, got)}"
    return None


def _in_words(right: Seen | None, got: Seen | None) -> str:
    if right and got and (right.step, right.what) == (got.step, got.what):
        path, expected, found = _narrow("", right.value, got.value)
        return f"{_cut(got.step)} -> {got.what}{path} is {_cut(found)}, not {_cut(expected)}"
    expected, found = (f"{it.what} after {_cut(it.step)}" if it else "the end" for it in (right, got))
    return f"next comes {found}, not {expected}"


def _narrow(path: str, right: object, got: object) -> tuple[str, object, object]:
    """The first part in which two JSON values differ, and the path to it."""
    if isinstance(right, list) and isinstance(got, list) and len(right) == len(got):
        right, got = dict(enumerate(right)), dict(enumerate(got))
    if isinstance(right, dict) and isinstance(got, dict):
        for key in right | got:
            if (one := right.get(key, _ABSENT)) != (other := got.get(key, _ABSENT)):
                return _narrow(f"{path}.{key}", one, other)
    return path, right, got


def _cut(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"


def _play(bug: Bug | None) -> Generator[Seen, None, None]:
    """Plays in a new process, beginning with the tour of the bug's subject, until the caller has enough."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as errors:
        env = environment_with(bug, Path(scratch, "sources")) if bug else dict(os.environ)
        command = [sys.executable, "-m", "planted.tour", scratch, bug.subject if bug else ""]
        with subprocess.Popen(
            command, cwd=ROOT / "benchmarks", env=env, stdout=subprocess.PIPE, stderr=errors
        ) as process:
            assert process.stdout
            deadline = threading.Timer(_LONGEST_PLAY_S, process.kill)
            deadline.start()
            try:
                yield from (Seen(*json.loads(line)) for line in process.stdout)
                if code := process.wait():
                    errors.seek(0)
                    raise TourFailed(f"the tour ended with exit {code}:\n{errors.read()[-2000:]}")
            finally:
                deadline.cancel()
                process.kill()
