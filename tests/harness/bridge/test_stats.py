import subprocess
import sys

# Importing Locust patches a whole process, so this runs in one of its own.
SHOW = """
from locust.stats import RequestStats
from harness.bridge.stats import merge_batch
from tests.support.batches import batch as new_batch

stats, batch = RequestStats(), new_batch()
for name, seconds in (("act", 0.00161234), ("enter", 0.14712345), ("start", 0.00212345)):
    batch.meter.time(name, seconds)
merge_batch(stats, batch)
print(*(it.get_response_time_percentile(0.99) for it in stats.entries.values()))
"""


def test_locusts_page_gets_rounded_percentiles():
    shown = subprocess.run([sys.executable, "-c", SHOW], capture_output=True, text=True)
    assert shown.stdout.split() == ["1.6", "147.1", "2.1"], shown.stderr
