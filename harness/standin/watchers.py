"""A room's watchers, in the order in which the platform lists them."""

from collections.abc import Iterator


class Watchers:
    """A newcomer takes the place that was vacated last, or else goes to the end, as in a .NET hash set."""

    def __init__(self) -> None:
        self._places: list[str | None] = []
        self._vacated: list[int] = []

    def __contains__(self, profile_id: str) -> bool:
        return profile_id in self._places

    def __iter__(self) -> Iterator[str]:
        return filter(None, self._places)

    def __len__(self) -> int:
        return len(self._places) - len(self._vacated)

    def append(self, profile_id: str) -> None:
        if self._vacated:
            self._places[self._vacated.pop()] = profile_id
        else:
            self._places.append(profile_id)

    def remove(self, profile_id: str) -> None:
        place = self._places.index(profile_id)
        self._places[place] = None
        self._vacated.append(place)

    def clear(self) -> None:
        self._places.clear()
        self._vacated.clear()
