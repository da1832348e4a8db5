"""Runs `python -m harness` for each `[arguments, variables]` on stdin, and prints `[exit code, output]`s.

They share one process, because sixty starts of Python would take longer than all the other tests here.
"""

import io
import json
import os
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch


def answer(arguments, variables):
    output, code = io.StringIO(), 0
    with (
        patch.dict(os.environ, variables, COLUMNS="1000", NO_COLOR="1"),
        patch.object(sys, "argv", ["rooms-harness", *arguments]),
        redirect_stdout(output),
        redirect_stderr(output),
    ):
        try:
            runpy.run_module("harness", run_name="__main__")
        except SystemExit as ended:
            code = ended.code
    return code, output.getvalue()


if __name__ == "__main__":
    print(json.dumps([answer(*asked) for asked in json.load(sys.stdin)]))
