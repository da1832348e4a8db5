"""What must never be shown."""

import json


def secrets_in(cache):
    """The passwords of the accounts in an identity cache, and the values of their sessions' cookies."""
    accounts = [json.loads(it.read_text()) for it in cache.rglob("*.json") if "accounts" in it.parts]
    cookies = [session["cookie"].partition("=")[2] for it in accounts for session in it["sessions"]]
    return [*(it["password"] for it in accounts), *cookies]
