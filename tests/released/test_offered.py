"""Whatever a release offered is still offered. Additions are fine."""

import json
import re
import socket

import pytest

from tests.released import product
from tests.released.product import lost, read_json
from tests.support.standin import running_standin

# Any text is a version, so this one cannot be shown to be read by giving it a bad value.
VERSION_VARIABLE = "StandIn__ApiVersion"


@pytest.fixture
def offered(release):
    return read_json(release / "offered.json")


def newly_required(old, new, path="$"):
    """An added parameter with no default is the one addition that breaks a caller."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return []
    if path.endswith(".parameters"):
        return [f"{path}.{it}" for it in new.keys() - old.keys() - {"*", "**"} if "default" not in new[it]]
    return [it for key in old for it in newly_required(old[key], new.get(key), f"{path}.{key}")]


def test_python_names_with_their_signatures_and_members(offered):
    today = product.python_names("--with-imports")
    assert lost(offered["python"], today) == []
    assert newly_required(offered["python"], today) == []


def test_commands_and_their_flags(offered):
    assert lost(offered["commands"], product.flags_of(list(offered["commands"]))) == []


def test_scenarios(offered):
    assert set(offered["names"]["scenarios"]) - set(product.scenario_names()) == set()


def test_exit_codes(offered):
    """Other tests here meet 0, 1 and 3. No input is meant to give 4, so the help has to stand for it."""
    (_, usage), (code, _) = product.answers([(["--help"], {}), (["run", "--no-such-flag"], {})])
    assert [it for it in offered["exit codes"] if it not in usage] == []
    assert code == 2


def test_the_manuals_scenario_runs_with_every_metric_and_summary_key(offered, tmp_path):
    finished, metrics = product.run_example(tmp_path, offered["examples"])
    assert finished.code == 0, finished
    assert lost(offered["metrics"], metrics) == []
    # A passing run has no evidence, so the next test looks for those keys.
    wanted = {it for it in offered["summary keys"] if not it.startswith("evidence[]")}
    assert wanted - product.keys_in(finished.summary) == set()


def test_a_scenario_may_name_every_check_behaviour_figure_and_timer(offered, release, tmp_path):
    names = offered["names"]
    finished = product.run_with_every_name(tmp_path, names)
    assert finished.code == 1, finished
    summary = finished.summary
    assert "series-score" in summary["violations"]
    assert set(names["checks"]) - set(summary["promised"]) == set()
    assert set(names["behaviours"]) - set(summary["settings"]["kinds"][0]["behaviours"]) == set()
    assert set(names["thresholds"]) - {it["threshold"] for it in summary["thresholds"]} == set()
    wanted = {it for it in offered["summary keys"] if it.startswith("evidence[]")}
    assert wanted - product.keys_in(summary) == set()
    for pattern in ("evidence/*.json", "timeline.jsonl"):
        old, new = (
            json.loads(min(folder.glob(pattern)).read_text(encoding="utf-8").partition("\n")[0])
            for folder in (release / "failed", finished.out)
        )
        assert old.keys() - new.keys() == set()


def test_the_stand_ins_flags(offered):
    usage = product.python("-m", "harness.standin", "--help")
    assert lost(offered["stand-in"]["flags"], product.flags_in(usage)) == []


def test_the_stand_ins_defects_and_variables(offered):
    """Its port is taken, so it never serves: it names a bad setting, or else the port."""
    defects = offered["names"]["defects"]
    variables = [it for it in offered["stand-in"]["variables"] if it != VERSION_VARIABLE]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        serve = ["serve", "--port", port]
        asked = [([*serve, "--defect", it], {}) for it in ["no-such-defect", *defects]]
        (_, unknown), *rest = product.answers(asked + [(serve, {it: "nonsense"}) for it in variables])
    assert port not in unknown
    expected = dict.fromkeys(defects, port) | {it: it for it in variables}
    said = dict(zip(expected, rest, strict=True))
    assert {
        it: said[it] for it, word in expected.items() if said[it][0] != 2 or word not in said[it][1]
    } == {}


def test_the_stand_ins_routes_and_metrics_and_the_manuals_clients(offered, tmp_path):
    one_hand, referee = offered["examples"]["botclients.md"]
    with running_standin(tmp_path, "--seed", 1, env={VERSION_VARIABLE: "pinned"}) as server:
        # `standin_calls_total` has a series for each route and hub method from the start.
        metrics = product.series_in([product.get(server.metrics_url)])
        assert lost(offered["stand-in"]["metrics"], metrics) == []
        config = json.loads(product.get(f"{server.url}/api/config"))
        assert set(offered["stand-in"]["config"]) - product.keys_in(config) == set()
        assert config["apiVersion"] == "pinned"
        played = product.python("-c", one_hand, server.url)
    assert re.fullmatch(r"points: \[-?\d+, -?\d+\] fault: None\n", played)
    assert re.fullmatch(r"points: \((-?\d+, ){3}-?\d+\)\n", product.python("-c", referee))
