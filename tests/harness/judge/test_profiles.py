import pytest

from harness.judge.observations import Role
from tests.support.histories import Observed


@pytest.mark.parametrize(("listed", "broken"), [([], []), ([{}], ["profiles"])])
def test_a_new_profile_starts_with_nothing(listed, broken):
    assert Observed().answered("invites", role=Role.NEW_PROFILE, body=listed).broken == broken


@pytest.mark.parametrize(("repeated", "cause"), [(True, "raced"), (False, "unexplained")])
def test_only_a_repeated_deletion_may_be_refused(repeated, cause):
    bot = Observed().refused("delete_profile", code="http_404", repeated=repeated)
    assert bot.refusals == [(cause, "http_404")]


def test_the_refusal_of_a_deleted_profile_is_provoked():
    bot = Observed().refused("my_rooms", role=Role.DELETED_PROFILE, code="http_404")
    assert bot.refusals == [("provoked", "http_404")]


def test_a_deleted_profile_that_is_refused_counts_as_a_check_and_one_that_is_served_breaks_it():
    bot = Observed().refused("my_rooms", role=Role.DELETED_PROFILE, code="http_404")
    assert (bot.broken, bot.ran("profiles")) == ([], 1)
    assert bot.answered("my_rooms", role=Role.DELETED_PROFILE, body=[]).broken == ["profiles"]
