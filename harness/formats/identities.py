"""One file of the identity cache: a device's cookie and its profiles."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from botclients.rooms import Device, Identity
from harness.base.errors import CannotStart

FORMAT = 1
_MAX_BYTES = 1 << 20

# These go into request headers.
_HeaderText = Annotated[str, msgspec.Meta(pattern=r"\A[ -~]+\Z")]


class CorruptShard(Exception):
    pass


class _Header(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


class _Profile(msgspec.Struct):
    id: _HeaderText
    name: str
    terms: _HeaderText


class _Shard(_Header):
    cookie: _HeaderText
    profiles: Annotated[list[_Profile], msgspec.Meta(min_length=1)]


def read_shard(path: Path) -> list[Identity]:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES)
    try:
        found = msgspec.json.decode(data, type=_Header).format
        if found > FORMAT:
            raise CannotStart(
                f"{path} has format {found}, and this version reads only {FORMAT}: upgrade rooms-harness, "
                "or set ROOMS_HARNESS_CACHE to another folder"
            )
        shard = msgspec.json.decode(data, type=_Shard)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise CorruptShard from None
    device = Device(shard.cookie)
    return [Identity(profile.id, profile.name, profile.terms, device) for profile in shard.profiles]


def write_shard(path: Path, identities: Sequence[Identity]) -> None:
    """Replace the file in one step, with mode 0600. The identities are all on one device."""
    profiles = [_Profile(who.profile_id, who.name, who.terms) for who in identities]
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".draft")
    with os.fdopen(descriptor, "wb") as file:
        file.write(msgspec.json.encode(_Shard(FORMAT, identities[0].device.cookie, profiles)))
    Path(draft).replace(path)
