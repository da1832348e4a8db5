"""Fixtures that give a test a judged table. Load them with `-p harness.pytest_plugin`.

They need pytest-asyncio, and import no Locust.
"""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest
import pytest_asyncio

from botclients.bots.opening import private_room, think_range
from botclients.text import printable
from harness.base.errors import CannotStart
from harness.config.flags import add_run_flags, typed_flags
from harness.config.settings import Settings, read_settings
from harness.engine.judged import JudgedTable
from harness.formats.folder import RunFolder
from harness.master.server import Server
from harness.master.single_table import Sitting, find_server, single_table

FLAGS = ("target", "allow-remote", "ca-file", "defect", "game", "timer", "allow", "same-rules", "seed")
_FLAG = re.compile(rf"(?<!\S)--(?=(?:{'|'.join(FLAGS)})\b)")
_PLAY = ("strategy", "manual", "timeout")
_SITTING = pytest.StashKey[tuple[Sitting, asyncio.AbstractEventLoop]]()
_SETTINGS = pytest.StashKey[Settings]()
_log = logging.getLogger(__name__)


class RoomsWarning(UserWarning):
    """A check broke that only warns, or that `--rooms-allow` names; or a flag's value is ambiguous."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rooms", "judged tables of rooms-harness")
    add_run_flags(lambda flag, **how: group.addoption(f"--rooms-{flag[2:]}", **how), only=FLAGS)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "rooms_table(bots=2, people=0, …): what the rooms_table fixture opens")
    with _in_one_line(pytest.UsageError):
        settings = config.stash[_SETTINGS] = read_settings(typed_flags(config.option, "rooms-"))
    for warning in settings.warnings:
        config.issue_config_time_warning(
            RoomsWarning(printable(_FLAG.sub("--rooms-", warning))), stacklevel=2
        )


@contextmanager
def _in_one_line(error_type: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except CannotStart as error:
        raise error_type(_FLAG.sub("--rooms-", str(error))) from None


@pytest.fixture(scope="session")
def _rooms_server(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    with ExitStack() as held:
        with _in_one_line(pytest.fail.Exception):
            folder = RunFolder(tmp_path_factory.mktemp("rooms-server"))
            server = find_server(pytestconfig.stash[_SETTINGS], folder, held, _log.warning)
        yield server


@pytest.fixture(scope="session")
def rooms_target(_rooms_server: Server) -> str:
    """The address of `--rooms-target`, or of a stand-in that lasts for the session."""
    return _rooms_server.url


@pytest_asyncio.fixture(loop_scope="function")
async def rooms_table(
    request: pytest.FixtureRequest, _rooms_server: Server, tmp_path: Path
) -> AsyncIterator[JudgedTable]:
    """A `botclients.bots.Table` with its bots seated. The test fails if the judge finds a violation."""
    marker = request.node.get_closest_marker("rooms_table")
    if marker is not None and marker.args:
        raise TypeError("the rooms_table marker takes only keywords, such as bots=4")
    wanted: dict[str, Any] = dict(marker.kwargs) if marker else {}
    bots, people = wanted.pop("bots", 2), wanted.pop("people", 0)
    play = {name: wanted.pop(name) for name in _PLAY if name in wanted}
    think = think_range(wanted.pop("think", 0))
    room = private_room(bots, **{"seats": max(2, bots + people), **wanted})
    async with single_table(
        _rooms_server,
        request.config.stash[_SETTINGS],
        lambda: RunFolder.claim(tmp_path / "rooms", "table"),
        _log.warning,
        bots=bots,
        people=people > 0,
        scripted=True,
        think=think,
        **play,
    ) as sitting:
        request.node.stash[_SITTING] = (sitting, asyncio.get_running_loop())
        await sitting.table.create(sitting.identities, room)
        yield sitting.table


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """Judges the table as part of the test, which a violation in a fixture's teardown would not fail."""
    try:
        return (yield)
    finally:
        if _SITTING in item.stash:
            sitting, loop = item.stash[_SITTING]
            del item.stash[_SITTING]
            loop.run_until_complete(sitting.table.close())
            _judge(item, sitting)


def _judge(item: pytest.Item, sitting: Sitting) -> None:
    findings = sitting.findings
    for found in findings.evidence.values():
        if findings.only_warns(found.check):
            item.warn(RoomsWarning(printable(f"{found.check}: {found.message}")))
    if lines := [printable(it.text if it.fails else f"inconclusive: {it.text}") for it in findings.reasons()]:
        evidence = [f"Evidence: {findings.folder.path}"] if findings.folder else []
        pytest.fail("\n".join([*lines, *evidence]), pytrace=False)
    sitting.table.raise_unheard_failure()
