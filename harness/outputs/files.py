"""The files that are made from a run's summary, timeline and evidence.

Its imports wait until they are needed, as the command loads this module long before any run has ended.
"""

import traceback
from collections.abc import Callable

from harness.formats.folder import LOGS, RunFolder
from harness.formats.summary import Summary

REPORT = "report.html"
BRIEF = "summary.md"
FAILURE_LOG = f"{LOGS}/report.log"


def write_outputs(folder: RunFolder, summary: Summary) -> list[str]:
    """Returns the pages that could not be made. Only a failure to write raises: odd data costs no verdict."""
    from harness.outputs.junit import junit_xml

    folder.write("junit.xml", junit_xml(summary, folder.path))
    failures = {}
    for name, make in _pages(folder, summary).items():
        try:
            content = make().encode()
        except Exception:
            failures[name] = traceback.format_exc()
            content = f"This could not be made: {FAILURE_LOG} says why. See summary.json.\n".encode()
        folder.write(name, content)
    if failures:
        folder.write(FAILURE_LOG, "\n".join(failures.values()).encode(errors="backslashreplace"))
    return list(failures)


def _pages(folder: RunFolder, summary: Summary) -> dict[str, Callable[[], str]]:
    def brief() -> str:
        from harness.outputs.report.pages import summary_markdown

        return summary_markdown(summary, folder.path)

    def report() -> str:
        from harness.outputs.report.pages import report_html
        from harness.outputs.report.timeline import condense

        points = condense(folder.read_timeline())
        return report_html(summary, points, folder.read_evidence(), folder=folder.path)

    return {BRIEF: brief, REPORT: report}
