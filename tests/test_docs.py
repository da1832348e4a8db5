"""The manual names what the product has, its links lead somewhere, and its examples can be run."""

import os
import re
import sys
from pathlib import Path

import pytest

from harness.behaviours import BEHAVIOURS
from harness.commands.scenarios import shipped_scenarios
from harness.judge import CHECKS, EXCUSES
from harness.scenario import Scenario, TableKind, Timers
from tests.support.cli import rooms_harness
from tests.support.examples import PAGES, examples_in, run_examples
from tests.support.shell_examples import FENCED, NOT_TRIED, RUN, commands_in, read_commands

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def links_in(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page))


def anchors_in(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_example_can_be_run(page):
    """`test_install.py` runs them. One that only defines things needs a `module:name` on its page."""
    assert [it.place for it in examples_in(page) if it.module is None] == []


def test_an_example_that_nothing_calls_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Name it as `mine:unused`.\n\n```python\ndef unused(): ...\n```\n")
    with pytest.raises(AssertionError, match=r"no example calls.*unused"):
        run_examples(sys.executable, tmp_path, os.environ, [page])


def test_each_command_is_run_or_read_or_has_a_reason():
    """`test_install.py` runs and reads them."""
    commands = [it for page in PAGES for it in commands_in(page)]
    assert [it for it in commands if not it.is_accounted_for] == []
    assert [it for it in (*RUN, *NOT_TRIED) if not any(re.match(it, each.line) for each in commands)] == []


@pytest.mark.slow
def test_a_command_that_would_be_refused_or_is_not_listed_is_noticed(tmp_path):
    wrong = [
        "rooms-harness run steady --tabels 3",
        "rooms-harness run stedy-load",
        "rooms-harness run steady --duration soon",
        "rooms-harness run release",
        "rooms-harness explore --allow no-such-check",
        "rooms-harness serve --port many",
    ]
    page = tmp_path / "page.md"
    page.write_text("\n".join(["```bash", *wrong, "rooms-harness run \\\n steady # fine", "ls", "```\n"]))
    commands = list(commands_in(page))
    assert [it.line for it in commands if not it.is_accounted_for] == ["ls"]
    with pytest.raises(AssertionError) as raised:
        read_commands(sys.executable, tmp_path, os.environ | {"PYTHONPATH": str(ROOT)}, commands)
    assert re.findall(r"^page.md:1: (.*?): ", str(raised.value), re.MULTILINE) == wrong
