"""`junit.xml`: a case for each check and threshold, and one for the verdict."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from botclients.text import printable
from harness.base.words import counted
from harness.formats.summary import Summary
from harness.judge import CHECKS

_TAGS = {"pass": None, "fail": "failure", "inconclusive": "error"}


def junit_xml(summary: Summary) -> bytes:
    suite = Element(
        "testsuite", name=printable(f"rooms-harness {summary.scenario}"), time=str(summary.duration_s)
    )

    def case(group: str, name: str, tag: str | None, message: str) -> None:
        element = SubElement(suite, "testcase", classname=group, name=printable(name))
        if tag is None:
            SubElement(element, "system-out").text = printable(message)
        else:
            SubElement(element, tag, message=printable(message))

    case("run", "verdict", _TAGS[summary.verdict], "; ".join(summary.reasons) or summary.verdict)
    for name in dict.fromkeys([*CHECKS, *summary.users_checks, *summary.violations]):
        case("checks", name, *_check_outcome(summary, name))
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
