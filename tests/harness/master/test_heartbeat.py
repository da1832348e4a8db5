import subprocess
import threading

import psutil

from harness.formats.messages import Notice
from harness.master.heartbeat import Heartbeat
from harness.master.updates import Alive
from tests.support.cli import wait_for


def test_a_stopped_cli_is_sent_only_what_it_must_not_miss():
    sent, done = [], threading.Event()
    done.set()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        heartbeat, cli = Heartbeat(sent.append, [child.pid]), psutil.Process(child.pid)
        heartbeat.beat_until(done)
        cli.suspend()
        try:
            wait_for(lambda: cli.status() == psutil.STATUS_STOPPED)
            heartbeat.beat_until(done)
            heartbeat.tell(Notice("kept"))
        finally:
            cli.resume()
    assert sent == [Alive(), Notice("kept")]
