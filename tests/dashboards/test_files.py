import json
import re
import runpy
from pathlib import Path

from harness.outputs.metrics import Reading, RunCollector
from tests.support.prometheus import DASHBOARDS, promtool

RULE_TESTS = Path(__file__).with_name("alerts.test.yml")
RULES = (DASHBOARDS / "prometheus/alerts.yml").read_text()


def committed():
    return {it.name: it.read_text() for it in (DASHBOARDS / "grafana/dashboards").iterdir()}


def test_the_committed_dashboards_are_what_the_builder_gives():
    assert committed() == runpy.run_path(str(DASHBOARDS / "build.py"))["build"](), "run dashboards/build.py"


def test_every_panel_asks_the_provisioned_datasource():
    provisioned = re.findall(
        r"uid: (\S+)", (DASHBOARDS / "grafana/provisioning/datasources/prometheus.yml").read_text()
    )
    asked = {it["datasource"]["uid"] for text in committed().values() for it in json.loads(text)["panels"]}
    assert asked == set(provisioned)


def test_the_prometheus_config_and_rules_are_valid():
    assert "rules found" in promtool("check", "config", DASHBOARDS / "prometheus/prometheus.yml")


def test_each_alert_fires_when_it_should_and_only_then():
    assert all(name in RULE_TESTS.read_text() for name in re.findall(r"alert: (\w+)", RULES))
    assert "SUCCESS" in promtool("test", "rules", RULE_TESTS)


def test_the_rules_name_only_series_that_are_served():
    reading = Reading()
    reading.summary.started_at, reading.summary.allowed = "2001-01-01T00:00:00Z", ["referee"]
    served = {sample.name for family in RunCollector(lambda: reading).collect() for sample in family.samples}
    assert set(re.findall(r"rooms_harness_\w+", RULES)) <= served
