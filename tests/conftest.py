import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Under nohup or in a background job our commands would inherit these as ignored, and tests send them.
for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else lambda *_: None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where every outside program is installed, a skip hides a test, so it fails."""
    report = yield
    if report.skipped and os.environ.get("ROOMS_HARNESS_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped where nothing may be: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMS_HARNESS_CACHE", str(tmp_path / "cache"))
