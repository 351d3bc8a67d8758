"""Tries a subtask once: execute-dev builds, execute-test tests, the gate checks, result-agent judges."""

import posixpath
from dataclasses import dataclass, replace

from pydantic import BaseModel

from superloop.workflow import CheckReport, Flow, Remark, Workdir
from superloop.workflow.unstable import BROWSE, SAYS_CHECK, TESTS, listing, matches, one_line
from superloop.workflows.spec import artifacts, openspec, reports
from superloop.workflows.spec.answers import Development, Inspection, Result
from superloop.workflows.spec.artifact_type import ArtifactType as Type
from superloop.workflows.spec.brief import Brief
from superloop.workflows.spec.fault import Fault, Marker, refuse
from superloop.workflows.spec.gate import Offer, Verification
from superloop.workflows.spec.roles import DEV, GATE, RESULT, TEST
from superloop.workflows.spec.state import Progress, SpecState


class Work(BaseModel):
    """What the files hold after execute-dev."""

    contents: openspec.Contents
    outside: list[str]
    """The changed files that are outside the write scope. Only an in-place run keeps such changes."""


@dataclass(frozen=True)
class Try:
    flow: Flow
    state: SpecState
    brief: Brief
    progress: Progress
    start: str
    """The commit that the subtask started from."""
    kept: list[str]
    """The commands that must go on passing."""

    def make(self) -> CheckReport:
        """Returns the gate's report on accepted work, or raises the Fault that sends it back."""
        built = self.develop()
        self.state.route(TEST.name, "The change validates, and its artifacts are there.")
        inspection = self.inspect(built)
        self.state.route(GATE, "execute-test passes the work.")
        verified = self.verify(inspection)
        self.state.route(RESULT.name, "Every criterion has evidence.")
        result = self.judge(built, inspection, verified)
        self.flow.remark(Remark.UNCHECKED, *verified.fallbacks)
        self.flow.remark(Remark.ASSUMPTION, *built.assumptions)
        self.flow.remark(Remark.RISK, *built.known_risks, *result.production_risk_findings)
        self.flow.remark(
            Remark.SUGGESTION, *built.self_review.findings, inspection.suggestion, *result.advice
        )
        return verified.report

    def develop(self) -> Development:
        flow, brief, step = self.flow, self.brief, self.step(DEV.name)
        subtask, before = self.progress.subtask, flow.commit
        role = replace(
            DEV,
            scope=brief.may_develop,
            message=subtask.description,
            time_limit=DEV.time_limit + self.extra_seconds,
        )
        built = self.state.call(step, role, **self.inputs, fault=self.progress.fault, last=self.is_last)

        if any(map(openspec.is_merged, flow.strayed(step))):
            flow.act(
                self.step("reopen"), bool, lambda workdir: self._reopen(workdir, before), "Reopen the change"
            )
        work = flow.act(self.step("read-change"), Work, self._read)
        self._refuse_out_of_scope(DEV.name, work.outside if flow.settings.in_place else flow.strayed(step))
        self.state.admit(step, DEV, built)
        if built.status != "completed":
            why = f"execute-dev did not finish: {one_line(built.implementation_summary, 400)}"
            raise Fault(Marker.INCOMPLETE_ROUTING_INPUT, why)
        refuse(Marker.REQUIRED_ARTIFACT_MISSING, work.contents.flaws)
        traced = [*(each.subtask for each in self.state.having("completed")), subtask]
        refuse(
            Marker.OPENSPEC_TASK_TRACE_MISSING, openspec.untraced(work.contents, traced, last=self.is_last)
        )
        if said := openspec.refusal(flow.edit(self.step("validate"), [brief.change.validate], "")):
            why = f"{Type.OPENSPEC_SPECS}: OpenSpec refuses the change. {one_line(said, 300)}\n\n{said}"
            raise Fault(Marker.REQUIRED_ARTIFACT_MISSING, why)
        return built

    def inspect(self, built: Development) -> Inspection:
        flow, step = self.flow, self.step(TEST.name)
        message = f"Add evidence for {self.progress.subtask.id}"
        role = replace(
            TEST,
            scope=self.brief.is_evidence,
            message=message,
            time_limit=TEST.time_limit + self.extra_seconds,
        )
        inspection = self.state.call(step, role, **self.inputs, built=built, fault=self.progress.fault)
        self.state.report(
            step, Type.INSPECTION_REPORT, inspection.model_dump(mode="json"), "execute-test's claims."
        )
        self.state.inspections.append(
            reports.inspection(self.progress.subtask.id, self.progress.tries, inspection)
        )

        self._refuse_out_of_scope(TEST.name, [*filter(openspec.is_merged, flow.strayed(step))])
        if not inspection.passes:
            raise Fault(Marker.VERIFICATION_EVIDENCE_MISSING, inspection.complaint)
        self.state.admit(step, TEST, inspection)
        return inspection

    def verify(self, inspection: Inspection) -> Verification:
        flow, subtask, step = self.flow, self.progress.subtask, self.step("gate")
        offer = Offer(subtask.criteria, inspection, self.brief.change, self.brief.tests)
        unfit, tests = flow.act(
            self.step("read-evidence"),
            tuple[dict[str, str], list[str]],
            lambda workdir: self._evidence(workdir, offer.files),
        )
        # A page is seen first as it was before the run, so that the gate knows which of its errors are new.
        pages = [*filter(BROWSE.search, offer.commands)]
        seen = flow.baseline(self.step("pages-before"), pages, overlay=tests)
        commands = [*subtask.checks, *self.kept, *offer.commands]
        report = flow.gate(step, commands, reviewed=True, author=self.step(DEV.name), final=False)
        self.state.note_screenshots(step, report)
        # With the new tests, or a test would seem to fail only because it did not exist.
        others = [command for command in offer.commands if report.passed and command not in pages]
        before = [
            *seen.failed,
            *flow.baseline(self.step("before"), others, at=self.start, overlay=tests).failed,
        ]

        needs_browser = self.brief.project.browser_verification_plan.required
        verified = offer.verify(report, {each.command for each in before}, unfit, needs_browser=needs_browser)
        self.progress.findings = verified.findings
        content = reports.verification(flow.run_id, subtask.id, verified)
        self.state.report(step, Type.VERIFICATION_REPORT, content, "Each criterion against its evidence.")
        if not verified.passed:
            raise Fault(Marker.VERIFICATION_EVIDENCE_MISSING, verified.complaint)
        return verified

    def judge(self, built: Development, inspection: Inspection, verified: Verification) -> Result:
        step = self.step(RESULT.name)
        shown = {"built": built, "inspection": inspection, "verified": verified, "gate": verified.report}
        result = self.state.call(step, RESULT, **self.inputs, **shown, last=self.is_last)
        self.progress.result = result
        self.state.report(
            step, Type.RESULT_REPORT, result.model_dump(mode="json"), f"Decision: {result.decision}."
        )
        if result.decision != "accept":
            raise Fault(Marker.RESULT_REJECTED, result.complaint)
        self.state.admit(step, RESULT, result)
        return result

    def step(self, name: str) -> str:
        return f"subtask-{self.progress.subtask.number}/try-{self.progress.tries}/{name}"

    @property
    def inputs(self) -> dict[str, object]:
        progress = self.progress
        shared = {
            "brief": self.brief,
            "subtasks": self.state.subtasks,
            "kept": self.kept,
            "start": self.start,
        }
        return {**shared, "subtask": progress.subtask, "attempt": progress.tries}

    @property
    def extra_seconds(self) -> float:
        """Returns the seconds that it takes to run the user's checks twice."""
        return 2 * sum(result.seconds for result in self.brief.before.results)

    @property
    def is_last(self) -> bool:
        """Tells whether this is the last subtask, so that archiving follows if it is accepted."""
        return len(self.state.having("completed")) == len(self.state.subtasks) - 1

    def _refuse_out_of_scope(self, role: str, strayed: list[str]) -> None:
        fate = "Put that back." if self.flow.settings.in_place else "That was undone."
        if merged := [*filter(openspec.is_merged, strayed)]:
            why = f"{role} archived or synced the change before it was accepted: {listing(merged)}. {fate}"
            raise Fault(Marker.ARCHIVE_BLOCKED_BY_RESULT, why)
        if strayed:
            raise Fault(
                Marker.OUT_OF_SCOPE, f"{role} wrote outside its write scope: {listing(strayed)}. {fate}"
            )

    def _reopen(self, workdir: Workdir, before: str) -> bool:
        """Restores the change's files that an early archiving removed. Only its writes were undone."""
        own = (file for file in workdir.changed_since(before) if file.startswith(self.brief.change.folder))
        return workdir.put_back(before, [file for file in own if not (workdir.folder / file).exists()])

    def _read(self, workdir: Workdir) -> Work:
        brief = self.brief
        changed = workdir.changed_since(self.start)
        outside = [file for file in changed if not (brief.may_develop(file) or brief.is_evidence(file))]
        return Work(contents=brief.change.read(workdir.folder), outside=outside)

    def _evidence(self, workdir: Workdir, files: list[str]) -> tuple[dict[str, str], list[str]]:
        """Returns what is wrong with each file that is offered as evidence, and the subtask's test files."""
        changed = workdir.changed_since(self.start)
        work = [file for file in changed if not file.startswith("openspec/")]
        fresh, unfit = {*work, *filter(self.brief.is_evidence, changed)}, {}
        for file in files:
            if why := artifacts.unfit(file, workdir.folder):
                unfit[file] = why
            elif posixpath.relpath(workdir.folder / file, workdir.folder) not in fresh:
                unfit[file] = "is not work or evidence that this subtask made"
        return unfit, [
            file for file in work if matches(file, TESTS) or SAYS_CHECK.search(posixpath.basename(file))
        ]
