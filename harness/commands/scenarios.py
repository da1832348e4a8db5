"""Finds and lists scenarios without importing them, which would import Locust."""

import ast
import json
import subprocess
import sys
import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from botclients.games import DEFAULT_GAME
from harness.base.errors import CannotStart
from harness.base.parsing import choose
from harness.base.shipped import shipped

LOADING_S = 60.0


def shipped_scenarios() -> dict[str, Path]:
    files = sorted(shipped("scenarios").glob("[a-z]*.py"))
    return {path.stem.replace("_", "-"): path for path in files}


def find_scenario(typed: str) -> Path:
    path = Path(typed).expanduser()
    if path.suffix == ".py" or len(path.parts) > 1:
        if not path.is_file():
            raise CannotStart(f"there is no locustfile {typed!r}")
        if "," in str(path.absolute()):
            raise CannotStart(
                f"Locust reads a comma as the end of a path, so move or rename {path.absolute()}"
            )
        return path.absolute()
    scenarios = shipped_scenarios()
    return scenarios[choose(typed, scenarios, "scenario")]


class Described(NamedTuple):
    game: str = DEFAULT_GAME
    host: str | None = None  # of its TableUser


def describe(locustfile: Path) -> Described:
    """Asks a process of its own. If the file does not load, the run that follows says why."""
    if locustfile in shipped_scenarios().values():
        return Described()
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as answer:
        command = [sys.executable, "-P", "-m", "harness.bridge.describe", str(locustfile), answer.name]
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(command, input=b"", capture_output=True, timeout=LOADING_S, check=False)
        return Described(*json.loads(answer.read() or "[]"))


def list_scenarios(_: Namespace) -> int:
    scenarios = shipped_scenarios()
    width = max(map(len, scenarios))
    for name, path in scenarios.items():
        summary = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
        print(f"{name:{width}}  {summary}")
    return 0
