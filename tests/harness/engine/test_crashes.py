"""An exception of our own ends the engine with its traceback, and is never blamed on the server."""

import pytest

from harness.engine.client import Client
from harness.formats.messages import Failed
from tests.support.virtual_engine import scenario, virtual_engine


def fail(*_):
    raise OSError("our own mistake")


def assert_crashed(engine):
    engine.play_until(lambda: engine.ended, 20)
    failed = engine.all(Failed)[0]
    assert failed.message == "OSError: our own mistake"
    assert "in fail" in failed.traceback
    assert (engine.violations, engine.server.rooms) == ({}, [])


def test_an_os_error_in_a_callback_crashes_the_engine():
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(1)
        engine.loop.do(engine.loop.call_soon, fail)
        assert_crashed(engine)


@pytest.mark.parametrize("method", ["on_connected", "on_entered", "on_room"])
def test_an_exception_while_a_seat_comes_back_crashes_the_engine(monkeypatch, method):
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(1)
        monkeypatch.setattr(Client, method, fail)
        engine.deploy("kill", hold=0.5)
        assert_crashed(engine)
