"""Answers questions about Locust in a process of its own, since Locust patches whichever imports it."""

import json
import os
import signal
import sys
import tempfile

import locust.main
from locust import User, events

from harness.bridge import features
from harness.bridge.refusals import locusts_flags

START_S = 30


def decided_and_offered():
    return {
        "flags": [list(features.FLAGS), list(locusts_flags())],
        "attributes": [list(features.ATTRIBUTES), [it for it in vars(User) if not it.startswith("_")]],
        "events": [list(features.EVENTS), list(vars(events))],
    }


def start(arguments):
    """Returns the exit code and the output of plain Locust. A fork spares each start the imports."""
    with tempfile.TemporaryFile("w+") as output:
        if not (child := os.fork()):
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
            signal.alarm(START_S)
            sys.argv = ["locust", *arguments]
            try:
                locust.main.main()
            except SystemExit as ending:
                os._exit(ending.code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        return code, output.read()


if __name__ == "__main__":
    starts = {name: start(arguments) for name, arguments in json.loads(sys.argv[1]).items()}
    print(json.dumps({"starts": starts, **decided_and_offered()}))
