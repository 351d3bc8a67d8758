"""Finds out whether the checks still pass with the guarded files (such as tests) as they were at first."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import PurePath

from superloop.checks.checkout import SetupFailed
from superloop.checks.shell import Shell
from superloop.checks.sites import Site
from superloop.model.added_tests import mended_before_added, names_in, only_adds_tests
from superloop.model.checks import CheckReport, Guarded
from superloop.model.comparison import Change
from superloop.model.globs import matches
from superloop.model.guarded import MANIFESTS, Guard, keeps_lines
from superloop.model.judging import Starts
from superloop.model.text import clip, listing, plain, printable
from superloop.model.weakening import effect_of, with_other_losses, with_unseen_skips
from superloop.workspace.commits import Commits

DIFF_BYTES = 3000
UNTRIED = "There is no trying the checks without that change."
REFUSED = "The user has refused that change."
PROTECTED = "--protect forbids that change."


class Examination:
    """Finds out what passing work did to the tests. Paths are relative to the working folder."""

    def __init__(self, shell: Shell, site: Site, report: CheckReport, base: str) -> None:
        run, target, commits = shell.run, shell.run.target, site.commits
        self._shell, self._site, self._report = shell, site, report
        self._start, self._commit = base, report.commit
        self._commands = [result.command for result in report.results]
        self._can_try = bool(self._commands) and not site.is_live(self._commit)
        changed = commits.changed_files(base, self._commit) if commits else []
        self._changed = [*map(target.from_folder, changed)]

        def text_at(commit: str) -> Callable[[str], str]:
            return cache(lambda file: commits.text(commit, target.from_root(file)) if commits else "")

        self._guard = Guard(
            self._commands,
            run.settings.protect,
            run.settings.may_edit,
            at_start=set(map(target.from_folder, commits.files(base) if commits else [])),
            before=text_at(base),
            after=text_at(self._commit),
        )

    def verdict(self) -> CheckReport:
        """Returns the report, with the changes that need acceptance and the losses that fail it.

        Two sets of files are swapped back in turn: the guarded ones, and then those of `--may-edit` too.
        """
        report = latest = self._report
        if objections := self._rewritten_expectations() or self._skips_from_source():
            return report.objecting(objections)
        if forbidden := self._forbidden_change():
            return report.also_guarding(forbidden)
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

    def _forbidden_change(self) -> Guarded | None:
        """Returns a change that a person has ruled out, whether or not the checks need it."""
        guard, refused = self._guard, self._shell.run.work.refused
        if not (guard.protect or refused):
            return None
        suspects, _ = guard.changes(self._changed)
        again = [file for file in suspects if file in refused and self._repeats(file, refused[file])]
        files = again or [file for file in suspects if guard.alters_protected(file)]
        if not files:
            return None
        change = self._describe(files, REFUSED if again else PROTECTED, None)
        return change.model_copy(update={"protected": True})

    def _repeats(self, file: str, refused_commit: str) -> bool:
        """Returns False if a refused file has only gained lines, and those are not the refused ones."""
        commits, before, after = self._site.commits, self._guard.before(file), self._guard.after(file)
        if not (commits and keeps_lines(before, after)):
            return True
        refused = commits.text(refused_commit, self._shell.run.target.from_root(file))
        refused_lines = {*refused.splitlines()} - {*before.splitlines()}
        return bool(refused_lines) and refused_lines <= {*after.splitlines()}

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
        unrecorded = self._site.unrecorded_changes(self._commands)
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
        run, commits, patch, without = self._shell.run, self._site.commits, b"", None
        if commits:
            patch = commits.patch(self._start, self._commit, [*map(run.target.from_root, files)])
            without = self._tree_with_old(commits, files)
        return Guarded(
            files=[*map(printable, files)],
            diff=clip(plain(patch.decode(errors="replace")), DIFF_BYTES),
            finding=finding,
            protected=any(matches(file, run.settings.protect) for file in files),
            users_checks_hold=needed_by is not None and {*needed_by}.isdisjoint(run.settings.check),
            needed_by=needed_by,
            without=without,
        )

    def _tree_with_old(self, commits: Commits, files: list[str]) -> str:
        """Returns the work with files as they were at the start. Of a source file, only its tests go back."""
        from_root = self._shell.run.target.from_root
        mixed = {from_root(file): text for file in files if (text := self._guard.with_old_tests(file))}
        old = commits.tree_with(self._start, mixed) if mixed else self._start
        return commits.mixed_tree(self._commit, old, [*map(from_root, files)])

    def _run_with_old(self, swapped: list[str]) -> CheckReport:
        """Runs the checks without the change to some files.

        Manifests are swapped after `--setup`, which must still see a new dependency.
        """
        shell, commits = self._shell, self._site.commits
        assert commits
        tree = self._tree_with_old(commits, swapped)
        early = [shell.run.target.from_root(file) for file in swapped if PurePath(file).name not in MANIFESTS]
        try:
            results = self._site.run(
                shell, commits.mixed_commit(self._commit, tree, early), self._commands, tree
            )
        except SetupFailed as error:
            results = [error.result]
        return CheckReport(commit=self._commit, results=results)
