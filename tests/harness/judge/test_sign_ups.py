"""The rules of signing up, as the first walker tries them."""

import pytest

from harness.judge.observations import Role, SignUp
from tests.support.histories import Observed


@pytest.mark.parametrize("what", SignUp)
def test_only_a_valid_sign_up_may_be_accepted(what):
    bot = Observed()
    bot.reply(bot.call("create_profile", what, role=Role.SIGNING_UP))
    assert bot.broken == (
        [] if what in (SignUp.AGAIN, SignUp.DEVICE_AGAIN, SignUp.LONGEST_NAME) else ["profiles"]
    )


@pytest.mark.parametrize(("code", "broken"), [("id_taken", []), ("name_refused", ["profiles"])])
def test_a_bad_sign_up_gets_its_own_refusal(code, broken):
    bot = Observed()
    assert (
        bot.refuse(bot.call("create_profile", SignUp.DELETED_ID, role=Role.SIGNING_UP), code).broken == broken
    )


@pytest.mark.parametrize(
    ("code", "cause", "due"),
    [("http_400", "provoked", []), ("id_taken", "unexplained", ["name_refused or http_400"])],
)
def test_only_a_refusal_that_was_due_counts_as_provoked(code, cause, due):
    bot = Observed().refused("create_profile", SignUp.LONG_NAME, role=Role.SIGNING_UP, code=code)
    assert (bot.refusals, [it.expected for it in bot.violations]) == ([(cause, code)], due)
