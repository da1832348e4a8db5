"""Registering an account, and the mail that carries its code."""

import math
import re
import secrets
import uuid

from msgspec import Struct

from harness.standin.allowance import HOUR_S
from harness.standin.context import Context
from harness.standin.hashing import salted
from harness.standin.households import Households
from harness.standin.identity import TERMS, Identities, Proof, is_fit_name
from harness.standin.model import Account, Attempt, Mail, Session
from harness.standin.refusals import InvalidField, Refused

_EMAIL = re.compile(r'[^@\s"]{1,64}@[^@\s"]{1,100}\.[^@\s".]{1,63}')
_CODE_LIFE_S = 900
_TRIES = 5
_COOLDOWN_S = 60
_CODES_PER_HOUR = 5
_MAILS_PER_PASS = 20


class Application(Struct, rename="camel"):
    email: str
    password: str
    display_name: str
    accept_terms: bool = False
    terms_version: str | None = None
    proof: Proof | None = None


class Registration:
    def __init__(self, context: Context, identities: Identities, households: Households) -> None:
        self._context = context
        self._identities = identities
        self._households = households
        self._accounts = context.store.accounts

    def begin(self, application: Application) -> str:
        """Returns the attempt's id. An address that is taken gets one too, and a mail without a code."""
        email, name = application.email.strip().lower(), application.display_name.strip()
        self._check(application, email, name)
        now = self._context.wall_clock()
        if self._accounts.count_attempts(email, now - _COOLDOWN_S):
            raise Refused("code_cooldown")
        if self._accounts.count_attempts(email, now - HOUR_S) >= _CODES_PER_HOUR:
            raise Refused("too_many_codes")
        if self._accounts.account_at(email):
            code, subject, text = None, "You have an account", "This address has an account. Sign in to it."
        else:
            code = f"{secrets.randbelow(1_000_000):06d}"
            subject, text = "Your code", f"Your code is {code[:3]} {code[3:]}."
        terms, password = application.terms_version or "", salted(application.password)
        attempt = Attempt(str(uuid.uuid4()), email, name, terms, password, code, now, _TRIES)
        with self._context.store.transaction():
            self._accounts.save_attempt(attempt)
            self._accounts.add_mail(
                Mail(secrets.token_hex(11), email, subject, text, self._sending_time(now))
            )
        return attempt.id

    def _check(self, application: Application, email: str, name: str) -> None:
        settings = self._context.settings
        if not settings.password_sign_in:
            raise Refused("method_disabled")
        if not settings.email:
            raise Refused("email_unavailable")
        self._identities.require_proof(application.proof)
        if not _EMAIL.fullmatch(email):
            raise InvalidField("email", "email_invalid")
        if not 8 <= len(application.password) <= 128:
            raise InvalidField("password", "A password has 8 to 128 characters.")
        if not is_fit_name(name):
            raise InvalidField("displayName", "name_refused")
        if not application.accept_terms or not TERMS.fullmatch(application.terms_version or ""):
            raise InvalidField("acceptTerms", "terms_required")
        self._require_open()

    def _require_open(self) -> None:
        if not self._context.settings.registration_open:
            raise Refused("registration_closed")

    def _sending_time(self, now: float) -> float:
        """The next pass of the platform's mail sender that has room for one more."""
        if not (interval := self._context.settings.mail_interval):
            return now
        number = math.ceil(now / interval)
        while self._accounts.count_mails(number * interval) >= _MAILS_PER_PASS:
            number += 1
        return number * interval

    def confirm(self, attempt_id: str, code: str) -> Session:
        attempt, now = self._accounts.attempt(attempt_id), self._context.wall_clock()
        if attempt is None or not attempt.tries_left or now >= attempt.made_at + _CODE_LIFE_S:
            raise Refused("attempt_closed")
        if code.replace(" ", "") != attempt.code:
            self._accounts.save_attempt(attempt._replace(tries_left=attempt.tries_left - 1))
            raise Refused("code_invalid")
        if self._accounts.account_at(attempt.email):
            raise Refused("attempt_closed")
        self._require_open()
        account = Account(str(uuid.uuid4()), attempt.email, attempt.name, attempt.terms, attempt.password)
        with self._context.store.transaction():
            self._accounts.save_attempt(attempt._replace(tries_left=0))
            self._accounts.save_account(account)
            return Session(account.id, self._households.add_first(account).id)
