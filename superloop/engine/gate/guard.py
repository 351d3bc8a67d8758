"""Finds out whether the checks still pass with the guarded files (such as tests) as they were at first."""

from dataclasses import replace
from functools import cache
from pathlib import PurePath

from superloop.engine.gate import checks
from superloop.engine.gate.shell import Shell
from superloop.model.added_tests import mended_before_added, names_in, only_adds_tests
from superloop.model.checks import CheckReport, Guarded
from superloop.model.comparison import Change
from superloop.model.globs import matches
from superloop.model.guarded import MANIFESTS, Guard
from superloop.model.judging import Starts
from superloop.model.text import clip, listing, plain, printable
from superloop.model.weakening import effect_of, with_other_losses, with_unseen_skips
from superloop.workspace.restore import RestorePoint
from superloop.workspace.workspace import Workspace

DIFF_BYTES = 3000
UNTRIED = "There is no trying the checks without that change."
PROTECTED = "--protect forbids that change."


class Examination:
    """Finds out what passing work did to the tests. Paths are relative to the working folder."""

    def __init__(self, shell: Shell, workspace: Workspace, report: CheckReport) -> None:
        run, target = shell.run, shell.run.target
        self._shell, self._workspace, self._report = shell, workspace, report
        self._start, self._commit = run.work.first_base or run.work.base, report.commit
        self._commands = [result.command for result in report.results]
        self._changed = [*map(target.from_folder, workspace.changed_files(self._start, self._commit))]
        self._can_try = bool(self._commands) and not workspace.checks_run_here(self._commit)
        self._guard = Guard(
            self._commands,
            run.settings.protect,
            run.settings.may_edit,
            at_start=set(map(target.from_folder, workspace.files(self._start))),
            before=cache(lambda file: workspace.text(self._start, target.from_root(file))),
            after=cache(lambda file: workspace.text(self._commit, target.from_root(file))),
        )

    def verdict(self) -> CheckReport:
        """Returns the report, with the changes that need acceptance and the losses that fail it.

        Two sets of files are swapped back in turn: the guarded ones, and then those of `--may-edit` too.
        """
        report = latest = self._report
        if objections := self._rewritten_expectations() or self._skips_from_source():
            return report.objecting(objections)
        seen: list[str] = []
        for key, guard in ("guarded", self._guard), ("allowed", replace(self._guard, may_edit=())):
            suspects, swapped = self._changes(guard)
            files = [file for file in suspects if file not in seen]
            if not files and latest.lost and self._can_try:  # a new test file may hide other tests
                files = [file for file in swapped if file not in seen]
            if not files:
                continue
            if not seen and self._can_try and self._has_only_added_tests(swapped):
                continue
            seen += swapped
            if not self._can_try:
                finding = " ".join([UNTRIED if self._commands else PROTECTED, *report.lost])
                report = report.model_copy(update={key: self._describe(files, finding, None)})
                latest = CheckReport(commit=self._commit, results=[])
                continue
            original = self._run_with_old(swapped)
            effect = effect_of(latest, original, self._starts_with_old_tests())
            if latest is self._report:
                report = report.model_copy(update={"results": effect.results})
            if effect.findings:
                change = self._describe(files, " ".join(dict.fromkeys(effect.findings)), effect.needed_by)
                report = report.model_copy(update={key: change})
            latest = original
        if not seen and (dependence := self._dependence_on_new_tests()):
            report = report.model_copy(update={"guarded": dependence})
        if latest.lost and not any(map(self._guard.gains_skip, self._changed)):
            report, latest = with_unseen_skips(
                report, latest, self._shell.starts or {}, self._shell.run.settings
            )
        return with_other_losses(report, latest, self._guard.may_edit)

    def _has_only_added_tests(self, files: list[str]) -> bool:
        """Returns True if the old tests are known to pass by themselves, with no second run to show it."""
        guard, starts = self._guard, self._shell.starts or {}
        sources = (file for file in (*guard.at_start, *self._changed) if file.endswith(".py"))
        modules = {part for file in sources for part in file.removesuffix(".py").split("/")}
        taken = names_in(starts)
        return mended_before_added(self._report.results, starts) and all(
            matches(PurePath(file).name, ["test_*.py", "*_test.py"])
            and file in guard.at_start
            and not matches(file, guard.protect)
            and only_adds_tests(guard.before(file), guard.after(file), modules, taken)
            for file in files
        )

    def _starts_with_old_tests(self) -> Starts:
        """Leaves out the starts of agents' own checks, which may have been measured with the new tests."""
        starts, own = self._shell.starts or {}, self._shell.run.settings.check
        return {command: start for command, start in starts.items() if command in own or start.tolerant}

    def _changes(self, guard: Guard) -> tuple[list[str], list[str]]:
        suspects, swapped = guard.changes(self._changed)
        if self._can_try:
            return suspects, swapped
        unrecorded = self._workspace.unrecorded_changes(self._commands)
        suspects = [file for file in suspects if not guard.only_adds(file)]
        suspects = [*dict.fromkeys([*suspects, *(f for f in unrecorded if not matches(f, guard.may_edit))])]
        if not (self._commands or any(matches(file, guard.protect) for file in suspects)):
            return [], []
        return suspects, suspects

    def _dependence_on_new_tests(self) -> Guarded | None:
        """Returns the new test files, if the mended tests fail without them. One could patch the code."""
        files = self._guard.new_test_modules(self._changed)
        if not (files and self._can_try and self._report.count(Change.MENDED)):
            return None
        results = self._run_with_old(files).results
        if not (failed := [each for each in results if each.tests and each.tests.count(Change.STILL_FAIL)]):
            return None
        finding = " ".join(f"Without those new tests, {result.summary}." for result in failed)
        return self._describe(files, finding, [result.command for result in failed])

    def _rewritten_expectations(self) -> list[str]:
        guard, objections = self._guard, []
        for result in self._report.results:
            start = (self._shell.starts or {}).get(result.command)
            new = [file for file in result.rewrote if start and file not in start.rewrote]
            if files := [f for f in new if guard.is_expectation(f) and not matches(f, guard.may_edit)]:
                objections.append(f"`{result.command}` overwrote what it compares with: {listing(files)}.")
        return objections

    def _skips_from_source(self) -> list[str]:
        """Objects to skips that the work has added to the source.

        Results cannot expose the skip of a test that did not load at the start, so the source is read.
        """
        skipped = self._report.count(Change.SKIPPED)
        if not skipped or not (files := [*filter(self._guard.gains_skip, self._changed)]):
            return []
        named = [sentence for result in self._report.results for sentence in result.listed(Change.SKIPPED)]
        return [f"The work skips tests from its source: {listing(files)}.", *named]

    def _describe(self, files: list[str], finding: str, needed_by: list[str] | None) -> Guarded:
        run = self._shell.run
        patch = self._workspace.patch(self._start, self._commit, [*map(run.target.from_root, files)])
        return Guarded(
            files=[*map(printable, files)],
            diff=clip(plain(patch.decode(errors="replace")), DIFF_BYTES),
            finding=finding,
            protected=any(matches(file, run.settings.protect) for file in files),
            users_checks_hold=needed_by is not None and {*needed_by}.isdisjoint(run.settings.check),
            needed_by=needed_by,
        )

    def _run_with_old(self, swapped: list[str]) -> CheckReport:
        """Runs the checks with files as they were at the start. Of a source file, only its tests go back.

        Manifests are swapped after `--setup`, which must still see a new dependency.
        """
        shell, workspace, target = self._shell, self._workspace, self._shell.run.target
        shell.log("Guarded files have changed. Checking again, with those as they were at the start.")
        mixed = {target.from_root(f): text for f in swapped if (text := self._guard.with_old_tests(f))}
        old = workspace.tree_with(self._start, mixed) if mixed else self._start
        files = [*map(target.from_root, swapped)]
        early = workspace.mixed_commit(
            self._commit, old, [file for file in files if PurePath(file).name not in MANIFESTS]
        )
        scratch = workspace.folder / "gate"
        try:
            with checks.clean_checkout(shell, workspace.history, early, scratch) as exec_env:
                checkout = checks.git_in(shell, scratch, exec_env)
                checkout("read-tree", "--reset", "-u", workspace.mixed_tree(self._commit, old, files))
                results = shell.check_all(self._commands, exec_env, RestorePoint(checkout))
        except checks.SetupFailed as error:
            results = [error.result]
        return CheckReport(commit=self._commit, results=results)
