"""`cleanup`: leaves the bots' rooms and deletes their profiles and accounts."""

import asyncio
import ssl
from argparse import Namespace
from functools import partial
from pathlib import Path

from rich.console import Console

from botclients.rooms import RoomsApi, RoomsError, open_session
from botclients.rooms.patience import Patience
from harness.base.errors import CannotStart, ExitCode
from harness.base.limits import limit_behind
from harness.base.signals import noting_stops
from harness.config.flags import typed_flags
from harness.config.settings import Settings, read_settings
from harness.identities import CleanupReport, clean_up
from harness.outputs.terminal import say
from harness.target.probe import probe


def named_target(flags: Namespace, command: str) -> tuple[str, Settings]:
    """For the commands that never start a stand-in."""
    if flags.target is None:
        raise CannotStart(f"{command} needs --target, such as --target localhost:4720")
    settings = read_settings(typed_flags(flags))
    assert settings.target is not None
    settings.require_local()
    return settings.target, settings


def cleanup(flags: Namespace) -> int:
    target, settings = named_target(flags, "cleanup")
    probe(target, settings.ca_file)
    console = Console()
    try:
        with noting_stops() as was_stopped:
            report = asyncio.run(_clean_up(target, settings.ca_file, console))
    except OSError as error:
        raise CannotStart(f"the identity cache cannot be used: {error}") from error
    except RoomsError as error:
        if (limit := limit_behind(error)) is not None:
            raise limit from error
        say(console, f"The cleanup stopped at {error}. The other profiles are still in the cache.", "red")
        return ExitCode.FAIL if error.limit is None and not was_stopped() else ExitCode.INCONCLUSIVE
    say(
        console,
        f"{target}: seats given up: {report.rooms_left}; profiles deleted: {report.profiles_deleted}; "
        f"already gone: {report.profiles_already_gone}",
    )
    if report.shards_in_use:
        say(console, f"Devices left alone, because a run is using them: {report.shards_in_use}", "yellow")
    if report.accounts_deleted or report.accounts_already_gone:
        say(
            console,
            f"Accounts deleted: {report.accounts_deleted}; already gone: {report.accounts_already_gone}",
        )
    if report.accounts_deleted:
        say(
            console,
            "The platform keeps a deleted account until an admin erases it, after seven days at least.",
        )
    if report.accounts_in_use:
        say(console, f"Accounts left alone, because a run is using them: {report.accounts_in_use}", "yellow")
    return ExitCode.PASS


async def _clean_up(target: str, ca_file: Path | None, console: Console) -> CleanupReport:
    async with open_session(ssl.create_default_context(cafile=ca_file)) as session:
        notify = partial(say, console)
        return await clean_up(RoomsApi(session, target, patience=Patience(notify)), notify=notify)
