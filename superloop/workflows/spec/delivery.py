"""Tries each subtask until it is accepted or fails, and then archives the accepted OpenSpec change."""

from dataclasses import dataclass

from superloop.workflow import CheckReport, Flow, Workdir
from superloop.workflow.unstable import one_line
from superloop.workflows.spec import reports
from superloop.workflows.spec.brief import Brief
from superloop.workflows.spec.fault import Fault, Marker
from superloop.workflows.spec.graph import Subtask
from superloop.workflows.spec.intake import numbered
from superloop.workflows.spec.roles import ARCHIVE, DEV, MAIN
from superloop.workflows.spec.state import Progress, SpecState
from superloop.workflows.spec.subtask import Try


@dataclass
class Delivery:
    flow: Flow
    state: SpecState
    brief: Brief
    accepted: CheckReport | None = None
    """The gate's report on the last subtask to be accepted."""
    author: str | None = None

    @property
    def kept(self) -> list[str]:
        """Lists what must go on passing: the user's checks, accepted subtasks' evidence, and the suite."""
        passed = [result.command for result in (self.accepted or self.brief.before).results if result.passed]
        return [*dict.fromkeys([*passed, *self.brief.tests.commands])]

    def carry_out(self, subtasks: list[Progress]) -> None:
        """Does the subtasks, skipping those that need a failed one. Then raises the first failure's Fault."""
        for progress in subtasks:
            self._carry_out(progress)
        for each in self.state.having("failed"):
            assert each.fault
            raise Fault(each.fault.marker, f"{each.fault.headline} (in {each.subtask.id}, try {each.tries})")

    def archive(self, name: str) -> str:
        """Archives the change and returns the commit before that, or raises the Fault that keeps it open."""
        flow, change, seen = self.flow, self.brief.change, self.accepted and self.accepted.guarded
        self.state.current = None
        self.state.route(ARCHIVE, "Every subtask is accepted.")
        untried = [check for check in flow.settings.check if check not in self.kept]
        if untried or flow.settings.hidden_check or flow.settings.audit:
            report = flow.gate(f"{name}/checks", untried, reviewed=True, author=self.author)
            if not report.passed:
                raise Fault(Marker.VERIFICATION_EVIDENCE_MISSING, report.complaint)
            if report.guarded and not (seen and set(report.guarded.files) <= set(seen.files)):
                raise Fault(Marker.VERIFICATION_EVIDENCE_MISSING, report.guarded.why)

        unarchived = flow.commit
        commands = [change.archive, *([change.validate_specs] if self.brief.specs_were_valid else [])]
        archived = flow.edit(f"{name}/archive", commands, f"Archive the OpenSpec change {change.id}")
        if not archived.passed:
            said = archived.failed[0].output
            why = f"openspec_specs: they do not archive into valid specs. {one_line(said, 300)}\n\n{said}"
            raise Fault(Marker.REQUIRED_ARTIFACT_MISSING, why)
        return unarchived

    def mending(self, fault: Fault) -> Progress:
        """Adds one more subtask, to fix what kept the change from being archived."""
        subtasks, checks = [each.subtask for each in self.state.subtasks], self.flow.settings.check
        number = len(subtasks) + 1
        wanted = [f"`{check}` passes" for check in checks if check not in self.kept]
        ids = [each.id for each in subtasks]
        name = next(name for n in range(number) if (name := "mend" + "+" * n) not in ids)
        criteria = numbered([], wanted or ["The work so far still passes"], f"S{number}-")
        subtask = Subtask(
            number, name, "Mend what keeps the change from being archived", ids, criteria, checks=checks
        )
        self.state.subtasks.append(progress := Progress(subtask, fault=fault))
        self.state.route(MAIN, fault)
        return progress

    def final_gate(self, unarchived: str) -> None:
        """Runs the gate on the commit that is delivered, and reopens the change if it fails."""
        flow = self.flow
        report = flow.gate("gate", [*flow.settings.check, *self.kept], reviewed=True, author=self.author)
        if not report.passed:
            flow.act(
                "unarchive",
                bool,
                lambda workdir: workdir.put_back(unarchived, workdir.changed_since(unarchived)),
                "Reopen the change",
            )
            raise Fault(Marker.VERIFICATION_EVIDENCE_MISSING, f"After archiving: {report.complaint}")
        folder = flow.act("archived-as", str, self.brief.change.archived_as)
        self.state.summarise(openspec_context_summary=reports.context(self.brief) | {"archived_as": folder})
        self.state.moved(self.brief.change.folder, folder)

    def _carry_out(self, progress: Progress) -> None:
        state, subtask, start = self.state, progress.subtask, self.flow.commit
        done = {each.subtask.id for each in state.having("completed")}
        state.current = progress
        if waiting := [name for name in subtask.dependencies if name not in done]:
            progress.status = "skipped"
            state.route(MAIN, f"{subtask.id} is skipped: it needs {', '.join(waiting)}.", positive=False)
            return

        progress.status, progress.tries = "in_progress", 1
        state.route(DEV.name, f"{subtask.id} is ready.")
        while progress.status == "in_progress":
            this = Try(self.flow, state, self.brief, progress, start, self.kept)
            try:
                self.accepted, self.author = this.make(), this.step(DEV.name)
            except Fault as fault:
                progress.fault = fault
                if progress.tries < state.max_tries:
                    progress.tries += 1
                    state.route(DEV.name, fault)
                else:
                    progress.status = "failed"
                    state.route(MAIN, fault)
                    self._set_aside(progress, start)
            else:
                progress.status, progress.fault = "completed", None
                state.route(MAIN, f"{subtask.id} is accepted.")

    def _set_aside(self, progress: Progress, start: str) -> None:
        name = f"subtask-{progress.subtask.number}"

        def set_aside(workdir: Workdir) -> bool:
            if files := workdir.changed_since(start):
                workdir.write(workdir.artifacts / name / "failed.patch", workdir.patch_since(start, files))
                workdir.put_back(start, files)
            return bool(files)

        message = f"Take back {progress.subtask.id}, which failed"
        if self.flow.act(f"{name}/set-aside", bool, set_aside, message):
            progress.patch = f"artifacts/{name}/failed.patch"
            self.state.forget_files_of(progress.subtask)
