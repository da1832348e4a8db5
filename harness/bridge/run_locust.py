"""Locust as our commands start it: it takes its settings from its arguments, and from no file."""

from typing import Any

import locust.main
from locust import argument_parser

from harness.bridge.loading import load_locustfile


class _ParserWithoutFiles(argument_parser.LocustArgumentParser):
    def __init__(self, **how: Any) -> None:
        super().__init__(**how | {"default_config_files": ()})


def main() -> None:
    # Locust has no flag for any of these. Its last resort, to collect the file with pytest, would read
    # pytest's settings and run a conftest.py.
    vars(argument_parser).update(LocustArgumentParser=_ParserWithoutFiles)
    vars(locust.main).update(load_locustfile=load_locustfile, load_locustfile_pytest=lambda _: {})
    locust.main.main()


if __name__ == "__main__":
    main()
