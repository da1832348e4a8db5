"""Finds and lists scenarios without importing them, which would import Locust."""

import ast
from argparse import Namespace
from pathlib import Path

from harness.base.errors import CannotStart
from harness.base.parsing import choose
from harness.base.shipped import shipped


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


def list_scenarios(_: Namespace) -> int:
    scenarios = shipped_scenarios()
    width = max(map(len, scenarios))
    for name, path in scenarios.items():
        summary = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
        print(f"{name:{width}}  {summary}")
    return 0
