import pytest

from tests.released.product import RELEASES


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    """The folder that a release wrote. Tests work on copies of it."""
    return request.param
