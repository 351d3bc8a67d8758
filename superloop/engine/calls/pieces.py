"""Joins the pieces of a streamed answer into lines, so that a secret which spans two of them is masked."""

from collections.abc import Iterable, Iterator, Sequence

from superloop.model.events import Event, Kind
from superloop.model.secrets import Secret, hidden

MAX_HELD = 100_000


class Joiner:
    def __init__(self, secrets: Sequence[Secret]) -> None:
        self._secrets, self._held = secrets, ""

    def joined(self, events: Iterable[Event]) -> Iterator[Event]:
        """Yields the events, masked. An unfinished line is held until the next event, or `rest`."""
        for event in events:
            if not event.is_piece:
                yield from self.rest()
                yield Event(event.kind, hidden(event.text, self._secrets))
                continue
            lines, _, self._held = (self._held + event.text).rpartition("\n")
            if lines:
                yield Event(Kind.SAID, hidden(lines, self._secrets))
            if len(self._held) > MAX_HELD:
                yield from self.rest()

    def rest(self) -> Iterator[Event]:
        held, self._held = self._held, ""
        if held:
            yield Event(Kind.SAID, hidden(held, self._secrets))
