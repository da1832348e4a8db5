"""Plants a bug in every stand-in that is started with an environment, however often it restarts."""

import os
from pathlib import Path

from planted.bug import Bug

_LAUNCHER = Path(__file__).resolve().parent / "launcher"


def environment_with(bug: Bug, folder: Path) -> dict[str, str]:
    """Writes the changed modules into a new folder, and returns an environment that makes them count."""
    sources = bug.sources()
    folder.mkdir(parents=True)
    for module, source in sources.items():
        (folder / f"{module}.py").write_text(source, encoding="utf-8")
    paths = filter(None, [str(_LAUNCHER), os.environ.get("PYTHONPATH")])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths), "PLANTED_SOURCES": str(folder.resolve())}
