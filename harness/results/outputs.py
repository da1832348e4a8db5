"""The files that are made from a run's summary, timeline and evidence."""

from harness.results.folder import RunFolder
from harness.results.junit import junit_xml
from harness.results.summary import Summary


def write_outputs(folder: RunFolder, summary: Summary) -> None:
    folder.write("junit.xml", junit_xml(summary))
