"""Finds the scenarios and dashboards: inside the package once installed, beside it in a checkout."""

from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def shipped(folder: str) -> Path:
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def users_folders(locustfiles: Iterable[str | Path]) -> list[str]:
    """Where a user's modules may be, besides the working folder, whose `deploy.py` ours must not hide."""
    folders, ours = [Path(it).absolute().parent for it in locustfiles], shipped("scenarios")
    hides = any(Path(it.name).exists() or Path(it.stem).is_dir() for it in ours.glob("[a-z]*.py"))
    return [str(it) for it in folders if not (hides and it == ours)]


# The variable that tells an embedded stand-in where its run found the modules of the user's.
IMPORT_PATH = "ROOMS_HARNESS_IMPORT_PATH"


def is_shipped(function: object) -> bool:
    """Whether it is part of this package, and so not a user's."""
    return (getattr(function, "__module__", None) or "").startswith("harness.")
