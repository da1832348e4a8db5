import time
from contextlib import closing

import pytest

from harness.base.errors import CannotStart
from harness.config.settings import read_settings
from harness.deploys.choose import choose_driver
from harness.formats.server import ServerSample
from harness.formats.summary import Summary
from harness.formats.timeline import Tick
from harness.master.sampling import ReturnWatch, check_source, choose_source
from harness.target.metrics import MetricsPage
from harness.verdict.health import evaluate_health
from harness.verdict.server import ServerTally
from harness.verdict.thresholds import combine, parse_threshold
from tests.support.dotnet import running_hub
from tests.support.virtual_run import VirtualClock


@pytest.fixture(autouse=True)
def _no_real_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")


@pytest.mark.parametrize(
    ("named", "deployed", "words"),
    [
        (None, "docker:shop/api", "shop/api in Docker"),
        ("Docker:shop/web", "docker:shop/api", "shop/web in Docker"),
        ("localhost:9464", "docker:shop/api", "http://localhost:9464/metrics"),
    ],
)
def test_a_deployed_container_is_sampled_unless_something_else_is_named(named, deployed, words):
    driver = choose_driver([deployed], stand_in=None, notify=pytest.fail)
    with closing(choose_source(named, driver, read_settings({}))) as source:
        assert words in source.description


@pytest.mark.parametrize(
    ("named", "cause"), [("docker:api", "PROJECT/SERVICE"), ("docker:tohe-uat/api", "UAT")]
)
def test_a_container_that_is_misnamed_or_guarded_is_refused(named, cause):
    with pytest.raises(CannotStart, match=f"^--server-metrics: .*{cause}"):
        check_source(read_settings({"server-metrics": named}))


@pytest.mark.parametrize(
    ("threshold", "how", "leaked", "waited_s"),
    [
        ("server.rooms.leaked<1", {}, {"rooms_open": 2}, 35),
        ("server.rooms.leaked<1", {"rooms_not_left": 2}, {"rooms_open": 0}, 0),
        ("server.rooms.leaked<1", {"stopped": lambda: "it was interrupted"}, {}, 1),
        ("server.rooms.max<1", {}, {}, 0),
    ],
)
def test_the_wait_for_the_rooms(threshold, how, leaked, waited_s):
    clock, tally = VirtualClock(), ServerTally()
    usual = {"rooms_not_left": 0, "gauges_are_live": True, "stopped": lambda: None, "notify": lambda _: None}
    watch = ReturnWatch(ServerSample(rooms_open=7), [parse_threshold(threshold)], tally, clock)
    watch.wait(lambda: ServerSample(rooms_open=9), **usual | how)
    assert (tally.leaked, clock.now()) == (leaked, waited_s)


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.parametrize(("leak", "outcome"), [(0, "pass"), (20, "fail")])
def test_a_real_aspnet_process_under_steady_allocation_leaks_only_if_it_does(tmp_path, leak, outcome):
    # A young generation of 16 MiB makes the test the same on machines with caches of any size.
    env = {"DOTNET_GCgen0size": "1000000", "DOTNET_gcServer": "0"}
    env |= {"Health__AllocateMiBPerSecond": "200", "Health__LeakMiBPerSecond": str(leak)}
    tally = ServerTally()
    with running_hub(tmp_path, env=env) as hub, closing(MetricsPage(f"{hub.url}/metrics", None)) as page:
        # The process gains some 20 MiB in its first seconds, as it compiles and sizes its heap.
        for _ in range(60):
            time.sleep(0.1)
            page.sample(30)
        began = time.monotonic()
        for _ in range(80):
            time.sleep(0.1)  # This is the pace of the samples.
            tally.add(Tick(server=page.sample(30), at_s=time.monotonic() - began, seconds=0.1))
    summary = Summary(scenario="soak", seed=1, target=hub.url, server=tally.figures())
    (threshold,) = combine(["server.memory.growth<50MiB/h"], [])
    result = evaluate_health(threshold, summary)
    assert result.outcome == outcome, result
    assert summary.server.collections > summary.server.full_collections > 0
    assert summary.server.heap_mb.max > 8 and summary.server.cpu_cores.mean > 0
