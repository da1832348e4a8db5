"""The timers of a run's own stand-in."""

from contextlib import ExitStack

import pytest

from harness.config.settings import read_settings
from harness.formats.folder import RunFolder
from harness.master.server import open_server
from harness.scenario import Scenario, TableKind

WAITS = Scenario(name="waits", kinds=[TableKind(behaviours={"absence": 1})])


@pytest.mark.parametrize(
    ("scenario", "typed", "variables", "idle"),
    [
        (WAITS, {}, {}, 180),
        (Scenario(name="plain"), {}, {}, 1800),
        (WAITS, {"timer": ["grace=200s"]}, {}, 1800),
        (WAITS, {}, {"Rooms__IdleMinutes": "7"}, 420),
    ],
)
def test_the_idle_limit_is_short_with_the_short_timers_unless_the_user_sets_one(
    tmp_path, monkeypatch, scenario, typed, variables, idle
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "logs").mkdir()
    with ExitStack() as held:
        server = open_server(scenario, read_settings(typed), RunFolder(tmp_path), held, print)
    assert server.timers.idle == idle
