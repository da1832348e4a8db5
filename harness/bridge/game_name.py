"""Writes the game of a locustfile's scenario to a file, for a command that must not import Locust itself."""

import sys
from pathlib import Path

from harness.bridge.loading import load_locustfile

if __name__ == "__main__":
    locustfile, answer = sys.argv[1:]
    (user,) = (it for it in load_locustfile(locustfile)[0].values() if hasattr(it, "scenario"))
    Path(answer).write_text(user.scenario.game, encoding="utf-8")
