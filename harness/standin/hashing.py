"""The database holds no cookie, password or PIN, only their hashes."""

import hashlib
import secrets


def key_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def salted(secret: str) -> str:
    """The hash is a fast one, since a slow one would hold up every table, and only test accounts are kept."""
    salt = secrets.token_hex(8)
    return f"{salt}:{key_of(salt + secret)}"


def matches(secret: str, hashed: str) -> bool:
    salt, _, key = hashed.partition(":")
    return secrets.compare_digest(key, key_of(salt + secret))
