"""`junit.xml`: a case for each check and threshold, and one for the verdict."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from botclients.text import printable
from harness.base.words import counted
from harness.formats.summary import Summary
from harness.judge import CHECKS
from harness.outputs.story.causes import Told, told_causes

_TAGS = {"pass": None, "fail": "failure", "inconclusive": "error"}


def junit_xml(summary: Summary, folder: Path = Path()) -> bytes:
    """A check's time is how far into the run it broke."""
    causes = told_causes(summary, folder)
    suite = Element(
        "testsuite", name=printable(f"rooms-harness {summary.scenario}"), time=str(summary.duration_s)
    )

    def case(
        group: str, name: str, tag: str | None, message: str, told: Sequence[Told] = (), seconds: float = 0
    ) -> None:
        element = SubElement(suite, "testcase", classname=group, name=printable(name), time=f"{seconds:.2f}")
        # Many CI systems show only the body, and not the message.
        body = [message, *(line for it in told for line in ("", it.title, *it.text()))]
        attributes = {"message": printable(message)} if tag else {}
        SubElement(element, tag or "system-out", attributes).text = "\n".join(map(printable, body))

    case(
        "run",
        "verdict",
        _TAGS[summary.verdict],
        "; ".join(summary.reasons) or summary.verdict,
        seconds=summary.duration_s,
    )
    for name in dict.fromkeys([*CHECKS, *summary.users_checks, *summary.violations]):
        if name in summary.not_applicable and name not in summary.violations:
            continue
        told = [it for it in causes if it.cause.check == name]
        broke_at_s = min((it.cause.at_s for it in told if it.cause.at_s is not None), default=0)
        case("checks", name, *_check_outcome(summary, name), told, broke_at_s)
    for result in summary.thresholds:
        tag = "skipped" if summary.stopped_early else _TAGS[result.outcome]
        if result.only_warns:
            tag = None if result.outcome == "fail" else "skipped"
        case("thresholds", result.threshold, tag, result.only_warns * "warning: " + result.detail)
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _check_outcome(summary: Summary, name: str) -> tuple[str | None, str]:
    if broke := summary.violations.get(name):
        first = next((f": {it.message}" for it in summary.evidence if it.check == name), "")
        if name in summary.allowed:
            return None, f"warning, allowed: broke {counted(broke, 'time')}{first}"
        if name not in summary.failed_checks:
            return "error", f"broke {counted(broke, 'time')}, in another version of the game{first}"
        return "failure", f"broke {counted(broke, 'time')}{first}"
    if ran := summary.checked.get(name):
        return None, f"ran {counted(ran, 'time')}"
    if name not in summary.promised:
        return "skipped", "not met"
    return (
        ("skipped", "the run stopped early")
        if summary.stopped_early
        else ("error", "promised, and never ran")
    )
