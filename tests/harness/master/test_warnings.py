"""A warning is in the summary, and the terminal and the pages show those and no others."""

import html
import io
import json
import re

import pytest
from rich.console import Console

from harness.outputs.closing import print_summary
from harness.outputs.files import write_outputs
from harness.verdict.machine import MachineTally
from tests.support.reports import summary, tick
from tests.support.virtual_run import VirtualRun


def test_a_busy_machine_is_the_same_warning_everywhere(tmp_path):
    run = VirtualRun(tmp_path)
    run.recorder.usage.busy = 0.97
    played, terminal = run.play(), io.StringIO()
    run.folder.write_summary(played, final=True)
    write_outputs(run.folder, played)
    print_summary(Console(file=terminal), played, "")
    stored = json.loads((tmp_path / "summary.json").read_text())["warnings"]
    assert any("shared a machine" in it for it in stored)
    assert re.findall(r"Warning: (.*)", terminal.getvalue()) == stored
    page, brief = ((tmp_path / name).read_text() for name in ("report.html", "summary.md"))
    assert re.findall(r"Warning:</b> (.*?)</p>", html.unescape(page)) == stored
    assert re.findall(r"Warning:\*\* (.*)", brief.replace("\\", "")) == stored


@pytest.mark.parametrize(
    ("target", "flags", "busy", "warns"),
    [
        ("http://localhost:4720", "", 0.97, True),
        ("http://localhost:4720", "", 0.5, False),
        ("http://127.0.0.1:4720", "--allow-remote", 0.97, True),
        ("https://staging.example", "--allow-remote", 0.97, False),
    ],
)
def test_it_warns_of_a_saturated_machine_only_if_the_server_was_on_it(target, flags, busy, warns):
    machine = MachineTally()
    for at in range(1, 6):
        machine.add(tick(at, machine_cpu=busy))
        machine.add(tick(at + 5, machine_cpu=1.0, winding_down=True))
    assert any(machine.warnings(summary(target=target, command=f"rooms-harness run {flags}"))) == warns
