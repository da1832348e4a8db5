"""The scenario that the stack plays, through what a dev server goes through."""

import shutil
import signal
from contextlib import ExitStack

import pytest

from harness.target.embedded import reserve_port
from tests.support.cli import running, wait_for
from tests.support.prometheus import Scrape, fetch
from tests.support.standin import running_standin


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_it_outlasts_a_long_outage_and_a_database_reset(tmp_path):
    with ExitStack() as held:
        server, port = held.enter_context(running_standin(tmp_path)), reserve_port(held)
        flags = ("--target", server.url, "--recovery-deadline", "3s", "--think", "0.02s-0.05s")
        canary = held.enter_context(running(tmp_path, "canary", *flags, "--metrics-port", port))

        def total(name, **labels):
            assert canary.process.poll() is None, canary.finish()
            return Scrape(fetch(f"http://127.0.0.1:{port}/metrics")).total(name, **labels)

        def await_full_play():
            hands = total("hands_total", stage="audited")
            wait_for(lambda: total("hands_total", stage="audited") >= hands + 3, 90)
            wait_for(lambda: total("tables", state="playing") == 3, 90)

        await_full_play()
        server.kill()
        # Their replacements too, which would end any other run.
        wait_for(lambda: total("table_events_total", event="lost") >= 6, 90)
        server.restart()
        await_full_play()
        server.kill()
        shutil.rmtree(server.data)
        server.restart()
        await_full_play()
        canary.process.send_signal(signal.SIGINT)
        done = canary.finish()
    assert done.code == 1 and done.summary["violations"]["recovery"], done
