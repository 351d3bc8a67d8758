"""Why a role's work goes back, or the run ends."""

from collections.abc import Iterable

from superloop.model.status import Reason
from superloop.model.text import one_line


class Fault(Exception):
    def __init__(self, marker: Reason, why: str) -> None:
        """`why` is a headline, then perhaps a command's output."""
        super().__init__(why)
        self.marker, self.why = marker, why

    @property
    def headline(self) -> str:
        return one_line(self.why.partition("\n")[0], 600)


def refuse(marker: Reason, faults: Iterable[str]) -> None:
    if why := " ".join(faults):
        raise Fault(marker, why)
