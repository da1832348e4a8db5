"""The manual names what the product has, its links lead somewhere, and its examples run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.behaviours import BEHAVIOURS
from harness.commands.scenarios import shipped_scenarios
from harness.judge import CHECKS, EXCUSES
from harness.scenario import Scenario, TableKind, Timers
from tests.support.cli import rooms_harness, run
from tests.support.standin import running_standin

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def links_in(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page))


def anchors_in(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def python_examples(name):
    return [code for language, code in FENCED.findall(text_of(DOCS / name)) if language == "python"]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        pytest.param("scenarios.md", list(shipped_scenarios()), id="scenarios"),
        pytest.param("scenarios.md", list(BEHAVIOURS), id="behaviours"),
        pytest.param("scenarios.md", set(Scenario.__struct_fields__) - {"name"}, id="scenario fields"),
        pytest.param("scenarios.md", TableKind.__struct_fields__, id="table fields"),
        pytest.param("scenarios.md", [it.replace("_", "-") for it in Timers.__struct_fields__], id="timers"),
        pytest.param("checks.md", list(CHECKS), id="checks"),
        pytest.param("checks.md", list(EXCUSES), id="excuses"),
    ],
)
def test_the_page_names_them_all(page, names):
    text = text_of(DOCS / page)
    assert names
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("command", ["run", "worker"])
def test_every_flag_is_named(command, tmp_path):
    usage = rooms_harness(command, "--help", cwd=tmp_path).stdout
    flags = set(re.findall(r"^  (--[\w-]+)", usage, re.MULTILINE))
    assert flags
    assert flags - set(re.findall(r"--[\w-]+", text_of(DOCS / "scenarios.md"))) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_in(target))

    assert [link for link in links_in(page) if not resolves(link)] == []


def test_the_readme_links_to_every_page():
    assert {f"docs/{page.name}" for page in DOCS.glob("*.md")} <= set(links_in(ROOT / "README.md"))


def test_the_example_scenario_passes_with_its_own_strategy(tmp_path):
    scenario, strategy = python_examples("scenarios.md")
    (tmp_path / "friday.py").write_text(scenario)
    (tmp_path / "mine.py").write_text(strategy)
    finished = run(tmp_path, "friday.py", "--duration", "3s", "--think", "0.05", "--seed", "1")
    assert finished.code == 0, finished
    assert [deploy["happened"] for deploy in finished.summary["deploys"]] == [True]
    assert finished.summary["actions"]["refused"].get("provoked", {}) == {}


def test_the_botclients_examples_play_their_hands(tmp_path):
    def output_of(code, *args):
        done = subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True, timeout=90)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    one_hand, referee = python_examples("botclients.md")
    with running_standin(tmp_path, "--seed", 1) as standin:
        assert re.fullmatch(r"points: \[-?\d+, -?\d+\] fault: None\n", output_of(one_hand, standin.url))
    assert re.fullmatch(r"points: \((-?\d+, ){3}-?\d+\)\n", output_of(referee))
