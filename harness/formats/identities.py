"""One file of the identity cache: a device's cookie and its profiles, or an account and its sessions."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from botclients.rooms import Account, Device, Identity
from harness.base.errors import CannotStart

T = TypeVar("T")

FORMAT = 1
_MAX_BYTES = 1 << 20

# These go into request headers.
_HeaderText = Annotated[str, msgspec.Meta(pattern=r"\A[ -~]+\Z")]


class CorruptShard(Exception):
    pass


class LaterFormat(CannotStart):
    """A later release wrote the file."""


class _Header(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


class _Profile(msgspec.Struct):
    id: _HeaderText
    name: str
    terms: _HeaderText


class _Shard(_Header):
    cookie: _HeaderText
    profiles: Annotated[list[_Profile], msgspec.Meta(min_length=1)]


class _Session(_Profile):
    cookie: _HeaderText


class _Account(_Header):
    email: str
    password: Annotated[str, msgspec.Meta(min_length=1)]
    id: str  # empty until its sign-up has been confirmed
    sessions: list[_Session]


def read_shard(path: Path) -> list[Identity]:
    shard = _read(path, _Shard)
    device = Device(shard.cookie)
    return [Identity(profile.id, profile.name, profile.terms, device) for profile in shard.profiles]


def write_shard(path: Path, identities: Sequence[Identity]) -> None:
    """The identities are all on one device."""
    profiles = [_Profile(who.profile_id, who.name, who.terms) for who in identities]
    _write(path, _Shard(FORMAT, identities[0].device.cookie, profiles))


def read_account(path: Path) -> tuple[Account, dict[str, Identity]]:
    """The account, and its sessions by profile."""
    stored = _read(path, _Account)
    try:
        account = Account(stored.email, stored.password, stored.id)
    except ValueError:
        raise CorruptShard from None
    sessions = (Identity(it.id, it.name, it.terms, Device(it.cookie), account) for it in stored.sessions)
    return account, {who.profile_id: who for who in sessions}


def write_account(path: Path, account: Account, sessions: Mapping[str, Identity]) -> None:
    stored = [_Session(who.profile_id, who.name, who.terms, who.device.cookie) for who in sessions.values()]
    _write(path, _Account(FORMAT, account.email, account.password, account.id, stored))


def _read(path: Path, shape: type[T]) -> T:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES)
    try:
        found = msgspec.json.decode(data, type=_Header).format
        if found > FORMAT:
            raise LaterFormat(
                f"{path} has format {found}, and this version reads only {FORMAT}: upgrade rooms-harness, "
                "or set ROOMS_HARNESS_CACHE to another folder"
            )
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise CorruptShard from None


def _write(path: Path, content: _Header) -> None:
    """Replaces the file in one step, with mode 0600."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".draft")
    with os.fdopen(descriptor, "wb") as file:
        file.write(msgspec.json.encode(content))
    Path(draft).replace(path)
