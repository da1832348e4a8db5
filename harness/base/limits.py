"""This machine's limits on sockets, checked up front so that the server is never blamed for them."""

import resource
import sys
from pathlib import Path

from harness.base.errors import MachineLimit

SPARE_DESCRIPTORS = 64
_LINUX_PORTS = Path("/proc/sys/net/ipv4/ip_local_port_range")
_MACOS_PORTS = 65535 - 49152 + 1


def raise_open_file_limit(wanted: int) -> int:
    """Raises the soft limit as far towards `wanted` as is allowed, and returns the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    reachable = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if reachable > soft:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (reachable, hard))
        except (ValueError, OSError):  # macOS has a ceiling below the hard limit that it reports
            return soft
    return max(soft, reachable)


def local_ports() -> int:
    if sys.platform != "linux":
        return _MACOS_PORTS
    low, high = map(int, _LINUX_PORTS.read_text().split())
    return high - low + 1


def make_room_for(sockets: int, engines_here: int) -> None:
    """`sockets` is one engine's. Descriptors are limited per process, and ports per machine."""
    needed = sockets + SPARE_DESCRIPTORS
    # With room for a reconnect wave, whose old sockets may linger.
    limit = raise_open_file_limit(2 * needed)
    if limit < needed:
        raise MachineLimit(
            f"this run needs {needed} open files in each engine, and the limit is {limit}: "
            f"raise it (ulimit -n {needed}), or use more --processes or fewer --tables"
        )
    if sockets * engines_here > (ports := local_ports()):
        raise MachineLimit(
            f"this run needs {sockets * engines_here} local ports, and this machine has {ports}: widen "
            "net.ipv4.ip_local_port_range, or use workers on more machines or fewer --tables"
        )
