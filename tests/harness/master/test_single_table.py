"""The judged table of the pytest fixtures, on virtual time."""

from contextlib import asynccontextmanager

import pytest

from botclients.bots.opening import private_room
from harness.config.settings import read_settings
from harness.formats.folder import RunFolder
from harness.judge import Judge
from harness.master.single_table import single_table
from tests.support.virtual_room import on_virtual_time


@asynccontextmanager
async def scripted(world, folder):
    settings, how = (
        read_settings({"seed": "1"}),
        {"bots": 2, "people": False, "scripted": True, "think": (0.1, 0.1)},
    )
    async with single_table(world.server, settings, lambda: RunFolder(folder), pytest.fail, **how) as sitting:
        await sitting.table.create(sitting.identities, private_room(2))
        yield sitting


@pytest.mark.parametrize("announced", [True, False])
def test_a_restart_is_a_violation_unless_the_test_announces_it(tmp_path, announced):
    async def story(world):
        async with scripted(world, tmp_path) as sitting:
            table = sitting.table
            hand = await table.deal()
            await table.until(lambda: hand.moves > 3)
            if announced:
                async with table.restarting():
                    await world.restart()
                assert table.all_seated
            else:
                await world.restart()
            await table.finish_hand()
        assert world.stand_in.rooms == []
        return [reason.text.split()[0] for reason in sitting.findings.reasons() if reason.fails]

    assert on_virtual_time(story) == ([] if announced else ["connection-kept", "server-stays-up"])


def test_a_crash_of_the_judge_is_raised_to_the_test(tmp_path, monkeypatch):
    async def story(world):
        async with scripted(world, tmp_path) as sitting:
            monkeypatch.setattr(Judge, "observe_view", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                await sitting.table.play_hand()
        assert world.stand_in.rooms == []

    on_virtual_time(story)
