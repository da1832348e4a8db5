"""This machine's limits: checked up front, and recognised later, so that nobody else is blamed for them."""

import errno
import resource
import sys
from pathlib import Path

from harness.base.errors import MachineLimit

SPARE_DESCRIPTORS = 64
_LINUX_PORTS = Path("/proc/sys/net/ipv4/ip_local_port_range")
_MACOS_PORTS = 65535 - 49152 + 1
_FILES = "open files (ulimit -n)"
_MEMORY = "memory (ulimit -v)"
_PROCESSES = "processes or threads (ulimit -u)"
_BY_ERRNO = {
    errno.EMFILE: _FILES,
    errno.ENFILE: _FILES,
    errno.ENOMEM: _MEMORY,
    errno.ENOBUFS: _MEMORY,
    errno.EAGAIN: _PROCESSES,
    errno.ENOSPC: "disk space",
    errno.EDQUOT: "disk quota",
    errno.EFBIG: "room in a file (ulimit -f)",
    errno.EADDRNOTAVAIL: "local ports",
    errno.EADDRINUSE: "local ports",
}
# Python and the loader give these neither a type nor a number of their own.
_BY_WORDS = (
    (RuntimeError, "can't start new thread", f"{_PROCESSES}, or of {_MEMORY}"),
    (ImportError, "failed to map segment", _MEMORY),
    (ImportError, "cannot map zero-fill pages", _MEMORY),
    (ImportError, "Cannot allocate memory", _MEMORY),
    (ImportError, "Too many open files", _FILES),
    (FileNotFoundError, "No usable temporary directory", "room for temporary files (TMPDIR)"),
)


def limit_behind(error: BaseException) -> MachineLimit | None:
    """Returns the limit of this machine that caused the error, if one did."""
    if isinstance(error, MachineLimit):
        return error
    what = _MEMORY if isinstance(error, MemoryError) else _BY_ERRNO.get(getattr(error, "errno", 0))
    for kind, words, meant in _BY_WORDS:
        if isinstance(error, kind) and words in str(error):
            what = meant
    if what is not None:
        return MachineLimit(f"this machine ran out of {what}")
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    return next(filter(None, map(limit_behind, filter(None, causes))), None)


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
