"""Defines `Row`: all that the templates show of one run, and the group that it belongs to."""

from dataclasses import dataclass

from superloop.model.checks import Guarded
from superloop.model.delivery import Delivery, DeliveryState
from superloop.model.display import Display
from superloop.model.next_steps import NextStep, next_steps
from superloop.model.run import Run
from superloop.model.status import Status
from superloop.reports.html.changes import Change
from superloop.reports.html.patch import File, fitted
from superloop.reports.html.timeline import Scale, Span

GUARDED_BYTES = 6000
GROUPS = {DeliveryState.READY: "ready", DeliveryState.CONFLICTS: "decide", DeliveryState.UNKNOWN: "decide"}


@dataclass(frozen=True)
class Row:
    run: Run
    group: str
    change: Change
    spans: list[Span]
    display: Display
    has_worker: bool
    delivery: Delivery | None

    @property
    def next_steps(self) -> list[NextStep]:
        return next_steps(self.run, self.delivery)

    @property
    def scale(self) -> Scale:
        return Scale.over([span for span in self.spans if span.attempt])

    def files_of(self, guarded: Guarded) -> list[File]:
        """Returns the guarded files as the diff has them, or none if it does not have them all."""
        paths = set(map(self.run.target.from_root, guarded.files))
        found = [file for file in self.change.listed if file.lines and paths & {file.path, file.old_path}]
        if self.run.work.first_base or paths - {path for f in found for path in (f.path, f.old_path)}:
            return []
        return fitted(found, GUARDED_BYTES)


def group_of(run: Run, delivery: Delivery | None, *, retried: bool) -> str:
    if run.parent and not run.wants_person:
        return "done" if run.status.final else "going"
    if run.needs_attention:
        return "decide"
    if not run.status.final:
        return "going"
    if run.pull and run.is_done and run.has_branch_with_work and not run.successor:
        return "done" if run.pull.is_over else "pull"
    if delivery:
        return GROUPS.get(delivery.state, "done")
    return "failed" if run.status is Status.FAILED and not (retried or run.is_done) else "done"
