"""Writes a locustfile's game and host to a file, for a command that must not import Locust itself."""

import json
import sys
from pathlib import Path

from harness.bridge.loading import load_locustfile

if __name__ == "__main__":
    locustfile, answer = sys.argv[1:]
    (user,) = (it for it in load_locustfile(locustfile)[0].values() if hasattr(it, "scenario"))
    Path(answer).write_text(
        json.dumps([user.scenario.game, str(user.host) if user.host else None]), encoding="utf-8"
    )
