"""Makes a stand-in import the modules in the folder PLANTED_SOURCES in place of its own.

Python runs this at the start of every process that has this folder on PYTHONPATH. The harness shares the
game's code with the stand-in, so it does nothing in any process but the server's.
"""

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

_SERVERS = {"harness.standin", "planted.tour"}  # A tour runs its server in its own process.


class _ChangedModules:
    def __init__(self, folder: Path) -> None:
        self._paths = {path.stem: path for path in folder.glob("*.py")}
        if not self._paths:
            # Python would only print an exception raised here, and then run a server with no bug in it.
            print(f"stand-in: there is no planted source in {folder}", file=sys.stderr, flush=True)
            os._exit(2)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return spec_from_file_location(name, self._paths[name]) if name in self._paths else None


if "PLANTED_SOURCES" in os.environ and not _SERVERS.isdisjoint(sys.orig_argv):
    sys.meta_path.insert(0, _ChangedModules(Path(os.environ["PLANTED_SOURCES"])))
