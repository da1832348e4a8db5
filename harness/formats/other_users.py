"""What the Locust users that are not tables did, as `other_users` in `summary.json`."""

from msgspec import Struct

from harness.base.words import counted

MOST_FAILED_REQUESTS = 20
LONGEST_TEXT = 300


class FailedRequest(Struct):
    request: str  # its method and name
    times: int
    first_error: str


class OtherUsers(Struct, kw_only=True):
    users: dict[str, int] = {}  # the most at once, by class
    requests: int = 0
    failed: list[FailedRequest] = []
    excused: int = 0  # requests that failed around a deploy; they are not in `failed`
    errors: int = 0  # raised by the code of any user, also by a TableUser's `on_start`
    first_error: str | None = None
    limit: str | None = None  # of our own machine; the requests that met it are not in `failed`

    @property
    def failures(self) -> int:
        return sum(it.times for it in self.failed)

    @property
    def took_part(self) -> bool:
        return bool(self.users or self.requests)

    @property
    def words(self) -> str:
        users = "".join(f"{number:,} {name}, " for name, number in self.users.items())
        excused = f", and {self.excused:,} more around deploys" if self.excused else ""
        return f"{users}{counted(self.requests, 'request')}, {self.failures:,} failed{excused}"

    def add_failures(self, request: str, error: str, times: int = 1) -> None:
        request = request[:LONGEST_TEXT]
        # A request's name may hold an id, and so be new each time.
        if len(self.failed) >= MOST_FAILED_REQUESTS and all(it.request != request for it in self.failed):
            request = "other requests"
        if (same := next((it for it in self.failed if it.request == request), None)) is None:
            self.failed.append(FailedRequest(request, times, error[:LONGEST_TEXT]))
        else:
            same.times += times

    def merge(self, other: "OtherUsers") -> None:
        """Leaves `users` as it is."""
        self.requests += other.requests
        self.excused += other.excused
        self.errors += other.errors
        self.limit = self.limit or other.limit
        self.first_error = self.first_error or (other.first_error and other.first_error[:LONGEST_TEXT])
        for it in other.failed:
            self.add_failures(it.request, it.first_error, it.times)
