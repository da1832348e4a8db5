import pytest

from tests.harness.standin.raw import client_of
from tests.support.standin import running_standin


@pytest.fixture(scope="session")
def shared_standin(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("shared")) as server:
        yield server


@pytest.fixture
async def client(shared_standin):
    """A client of one server with the default settings, for tests that leave it running."""
    async with client_of(shared_standin) as client:
        yield client
