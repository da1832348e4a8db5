"""The numbering that lets a stateful connection resume. No I/O."""

from collections import deque

MOST_UNACKED_BYTES = 100_000


class Ledger:
    __slots__ = ("_acked", "_arriving", "_reported", "_seen", "_unacked_bytes", "unacked")

    def __init__(self) -> None:
        self.unacked: deque[bytes] = deque()
        self._unacked_bytes = 0
        self._acked = 0  # the last of ours that the client has acked
        self._arriving = 1  # the number of the client's next record
        self._seen = 0  # the highest of the client's so far
        self._reported = 0

    @property
    def full(self) -> bool:
        return self._unacked_bytes > MOST_UNACKED_BYTES

    @property
    def oldest_unacked(self) -> int:
        return self._acked + 1

    def sent(self, data: bytes) -> None:
        self.unacked.append(data)
        self._unacked_bytes += len(data)

    def acknowledge(self, number: int) -> None:
        while self.unacked and self._acked < number:
            self._unacked_bytes -= len(self.unacked.popleft())
            self._acked += 1

    def admit(self) -> bool:
        """Numbers an incoming record; False if it came before."""
        number = self._arriving
        self._arriving += 1
        if number <= self._seen:
            return False
        self._seen = number
        return True

    def rewind(self, number: int) -> bool:
        """Takes the client's Sequence; False if it skips records."""
        self._arriving = number
        return number <= self._seen + 1

    def take_ack(self) -> int | None:
        """The number to ack, if anything is new."""
        if self._reported == self._seen:
            return None
        self._reported = self._seen
        return self._seen
