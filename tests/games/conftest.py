import sys
from itertools import count
from textwrap import dedent, indent

import pytest

from botclients import games

_numbers = count()
HEAD = "from examples.caro import Caro\nclass Mine(Caro):\n"


@pytest.fixture(autouse=True)
def no_game_stays_loaded(monkeypatch):
    monkeypatch.setattr(games, "_LOADED", {})


@pytest.fixture
def my_game(tmp_path, monkeypatch):
    """Writes a subclass of caro whose body begins at line 3. Gives its `module:name` and its file."""
    monkeypatch.syspath_prepend(tmp_path)
    module = f"my_game_{next(_numbers)}"

    def write(body, head=HEAD):
        path = tmp_path / f"{module}.py"
        path.write_text(head + indent(dedent(body).lstrip("\n"), "    "))
        return f"{module}:Mine", path

    yield write
    sys.modules.pop(module, None)
