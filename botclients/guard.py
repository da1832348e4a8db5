"""Keeps load off real players' servers: the platform's public site, and the UAT that a family uses."""

import os
import re
import socket
from collections.abc import Callable, Collection
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from botclients.address import parse_target
from botclients.errors import CannotStart

# The platform's UAT runs on a developer's own machine, so being local does not make it safe.
UAT_PROJECT = "tohe-uat"
_UAT_PORT = 4820
_LOCAL_NAMES = ("localhost", "host.docker.internal")
# Narrower than `is_private`, which also takes in link-local and reserved ranges.
_PRIVATE_NETWORKS = [ip_network(n) for n in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")]
# Not a number: a resolver reads `3232235777` and `0xc0a80101` as addresses.
_SINGLE_LABEL = re.compile(r"(?!\d+$|0x[0-9a-f]+$)[^.]+")


def _resolve(name: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]


def _own_addresses() -> list[str]:
    return [
        entry.address
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    ]


def _in_container() -> bool:
    marked = Path("/.dockerenv").exists() or Path("/run/.containerenv").exists()
    # In a cluster a single label names a service on other machines, perhaps the live one.
    return marked and "KUBERNETES_SERVICE_HOST" not in os.environ


@dataclass(frozen=True)
class Machine:
    """What the guard asks of the machine that it runs on."""

    resolve: Callable[[str], Collection[str]] = _resolve
    own_addresses: Callable[[], Collection[str]] = _own_addresses
    in_container: Callable[[], bool] = _in_container


THIS_MACHINE = Machine()


def require_local(url: str, allow_remote: bool, machine: Machine = THIS_MACHINE) -> None:
    """Refuses UAT, and a target that is neither this machine nor a Compose service. Sends nothing to it."""
    if allow_remote:
        return
    parts = urlsplit(parse_target(url))
    host = parts.hostname or ""
    if parts.port == _UAT_PORT:
        raise uat_refusal(f"port {_UAT_PORT}")
    if host.startswith(f"{UAT_PROJECT}-"):  # Compose names a container after its project.
        raise uat_refusal(host)
    if not is_local(host, machine):
        raise CannotStart(
            f"{host} is not this machine or a Compose service, and real players may be on it: "
            "if it is yours to load, add --allow-remote"
        )


def uat_refusal(what: str) -> CannotStart:
    return CannotStart(
        f"{what} is the platform's UAT, which holds a family's real data: "
        "use the dev stack or, if this is something else of yours, add --allow-remote"
    )


def is_local(host: str, machine: Machine) -> bool:
    name = host.removesuffix(".")
    if name in _LOCAL_NAMES or name.endswith(".localhost"):
        return True
    try:
        return _is_own(_address(host), machine)
    except ValueError:
        return bool(_SINGLE_LABEL.fullmatch(host)) and _names_a_neighbour(host, machine)


def _names_a_neighbour(label: str, machine: Machine) -> bool:
    try:
        addresses = [_address(found) for found in machine.resolve(label)]
    except OSError:
        addresses = []
    if not addresses:
        raise CannotStart(
            f"the name {label} does not resolve: start that Compose service, "
            "or add --allow-remote if it is another machine"
        )
    if all(_is_own(address, machine) for address in addresses):
        return True
    return machine.in_container() and all(
        any(address in network for network in _PRIVATE_NETWORKS) for address in addresses
    )


def _is_own(address: IPv4Address | IPv6Address, machine: Machine) -> bool:
    return address.is_loopback or address.is_unspecified or address in map(_address, machine.own_addresses())


def _address(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.partition("%")[0])
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
