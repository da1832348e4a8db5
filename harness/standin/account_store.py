"""The tables of accounts, sessions, registrations and mail."""

import sqlite3
from functools import lru_cache

from harness.standin.model import Account, Attempt, Mail, Session


class AccountStore:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        # Every request and hub call of a session asks for this.
        self.account = lru_cache(maxsize=65536)(self._account)

    def save_account(self, account: Account) -> None:
        self._db.execute("REPLACE INTO accounts VALUES (?, ?, ?, ?, ?, ?, ?)", account)
        self.account.cache_clear()

    def _account(self, account_id: str) -> Account:
        return Account(*self._db.execute("SELECT * FROM accounts WHERE id = ?", (account_id,)).fetchone())

    def account_at(self, email: str) -> Account | None:
        row = self._db.execute("SELECT * FROM accounts WHERE email = ?", (email,)).fetchone()
        return Account(*row) if row else None

    def misses(self, secret: str) -> tuple[int, float]:
        """The wrong guesses in a row at a hashed secret, and the end of its lock."""
        query = "SELECT count, locked_until FROM misses WHERE secret = ?"
        count, locked_until = self._db.execute(query, (secret,)).fetchone() or (0, 0.0)
        return count, locked_until

    def save_misses(self, secret: str, count: int, locked_until: float) -> None:
        self._db.execute("REPLACE INTO misses VALUES (?, ?, ?)", (secret, count, locked_until))

    def add_session(self, key: str, expires_at: float, session: Session) -> None:
        self._db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)", (key, expires_at, *session))

    def session(self, key: str, now: float) -> Session | None:
        row = self._db.execute(
            "SELECT * FROM sessions WHERE key = ? AND expires_at > ?", (key, now)
        ).fetchone()
        return Session(*row[2:]) if row else None

    def end_sessions(self, account_id: str) -> None:
        self._db.execute("DELETE FROM sessions WHERE account = ?", (account_id,))

    def save_attempt(self, attempt: Attempt) -> None:
        self._db.execute("REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", attempt)

    def attempt(self, attempt_id: str) -> Attempt | None:
        row = self._db.execute("SELECT * FROM attempts WHERE id = ?", (attempt_id,)).fetchone()
        return Attempt(*row) if row else None

    def count_attempts(self, email: str, since: float) -> int:
        query = "SELECT count(*) FROM attempts WHERE email = ? AND made_at > ?"
        return int(self._db.execute(query, (email, since)).fetchone()[0])

    def add_mail(self, mail: Mail) -> None:
        self._db.execute("INSERT INTO mails VALUES (?, ?, ?, ?, ?)", mail)

    def count_mails(self, sent_at: float) -> int:
        return int(self._db.execute("SELECT count(*) FROM mails WHERE sent_at = ?", (sent_at,)).fetchone()[0])

    def mails_to(self, recipient: str, now: float) -> list[Mail]:
        """Those that have been sent by now, newest first."""
        query = "SELECT * FROM mails WHERE recipient = ? AND sent_at <= ? ORDER BY rowid DESC"
        return [Mail(*row) for row in self._db.execute(query, (recipient, now))]

    def mail(self, mail_id: str) -> Mail | None:
        row = self._db.execute("SELECT * FROM mails WHERE id = ?", (mail_id,)).fetchone()
        return Mail(*row) if row else None
