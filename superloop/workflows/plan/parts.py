"""Runs a plan's parts as children, each as soon as those that it needs have been merged."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from superloop.workflow import Child, Flow
from superloop.workflow.unstable import Table, clip, listing, one_line
from superloop.workflows.plan.roles import Part, Plan


class Progress(BaseModel):
    """What has become of the parts. A retry's planner is given it."""

    finished: list[Part] = []
    accounts: dict[str, str] = {}
    left: list[Part] = []
    faults: dict[str, str] = {}
    test_commands: list[str] = []
    assumptions: list[str] = []

    def going_on_with(self, plan: Plan) -> "Progress":
        return Progress(
            finished=self.finished,
            accounts=self.accounts,
            left=plan.parts,
            test_commands=[*dict.fromkeys([*self.test_commands, *plan.test_commands])],
            assumptions=[*self.assumptions, *plan.assumptions],
        )


@dataclass
class Parts:
    flow: Flow
    progress: Progress
    resolved: list[Child] = field(default_factory=list)
    """The parts whose merge an agent had to resolve."""
    _running: dict[str, Child] = field(default_factory=dict)

    def carry_out(self) -> None:
        """Runs and merges the parts. One that fails holds up only those that need it."""
        flow, progress, waits = self.flow, self.progress, 0
        self.show()
        while self._start_ready():
            waits += 1
            child = flow.wait_first(f"wait-{waits}", [*self._running.values()])
            part = next(part for part in progress.left if _step_of(part) == child.name)
            if child.completed:
                if flow.merge(f"merge/{part.name}", child):
                    self.resolved.append(child)
                progress.left.remove(part)
                progress.finished.append(part)
                progress.accounts[part.name] = clip(child.answer, 1000)
            else:
                progress.faults[part.name] = (
                    f"Run {child.id} is {child.status}. {one_line(child.detail, 400)}"
                )
            del self._running[part.name]
            self.show()

    def show(self) -> None:
        progress, display = self.progress, self.flow.view.display
        display.handover = progress.model_dump(mode="json")
        rows = [
            [part.name, self._state_of(part), ", ".join(part.needs), one_line(part.goal, 200)]
            for part in [*progress.finished, *progress.left]
        ]
        display.tables["Parts"] = Table(headings=["part", "state", "needs", "goal"], rows=rows)

    def _start_ready(self) -> bool:
        """Starts the parts whose needs are merged, and returns True if any part is running."""
        finished = {part.name for part in self.progress.finished}
        for part in self.progress.left:
            if self._state_of(part) == "not started" and finished.issuperset(part.needs):
                self._running[part.name] = self.flow.start(
                    _step_of(part), self._goal_of(part), checks=part.checks
                )
                self.show()
        return bool(self._running)

    def _state_of(self, part: Part) -> str:
        if part in self.progress.finished:
            return "merged"
        if part.name in self.progress.faults:
            return "failed"
        return "started" if part.name in self._running else "not started"

    def _goal_of(self, part: Part) -> str:
        others = [each.name for each in self.progress.left if each is not part]
        apart = ""
        if others:
            apart = f"Other agents do the other parts ({listing(others, 20)}), so do only this one. "
        return f"{part.goal}\n\n{apart}It is a part of this larger goal:\n\n{clip(self.flow.goal, 20_000)}"


def _step_of(part: Part) -> str:
    return f"part/{part.name}"
