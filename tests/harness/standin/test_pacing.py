"""The waits that --service-time and --delay add, on a clock that the test holds."""

import pytest

from harness.standin.hub.pacing import Pacing


def test_a_service_time_queues_calls_without_drift_and_saves_nothing_up():
    pacing = Pacing(service_time=0.01, delay=0)
    arrivals = [0, 0, 0.0137, 5]
    assert [now + pacing.wait(now) for now in arrivals] == pytest.approx([0.01, 0.02, 0.03, 5.01])


def test_a_delay_is_the_same_for_calls_that_come_together():
    pacing = Pacing(service_time=0, delay=0.02)
    assert [pacing.wait(7), pacing.wait(7)] == [0.02, 0.02]
