"""Makes, in a mirror of the target, the commit that brings a run's work in, as the user's own git would.

That is with their hooks and their signature. Hooks run in a clean checkout, and in the run's sandbox.
"""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from superloop.checks import checkout
from superloop.checks.exec_env import of_scratch
from superloop.checks.shell import Shell
from superloop.model.errors import MergeRefused, NeedsUpdate
from superloop.model.secrets import hidden
from superloop.model.text import listing, one_line
from superloop.process.command import ExecEnv
from superloop.process.disk import is_beyond_link, remove
from superloop.process.sweep import MARK
from superloop.workspace import hooks, known_secrets, landing
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.merging import commit_of
from superloop.workspace.repository import is_ancestor
from superloop.workspace.workspace import file_changes

STRATEGY = "superloop"


class Committer:
    """Commits one run's work after `old`, the tip of the branch `into`."""

    def __init__(self, shell: Shell, git: Git, into: str, old: str) -> None:
        self._shell, self._git, self._into, self._old = shell, git, into, old
        self._scratch, target = shell.logs.resolve() / "hooks", shell.run.target
        self._scratch.mkdir()
        self._secrets = known_secrets.of_run(shell.run)
        self._hooks = hooks.at(git, target, old, self._scratch)
        self._users = Git(Path(os.sep)) if target.is_url else Git.of_user(Path(target.location))
        self._signing = ["--gpg-sign"] if self._setting("commit.gpgsign") == "true" else []

    def merged(self, tree: str, tip: str) -> str:
        """Returns a merge commit, or `tip` if a fast-forward keeps the branch's line of first parents."""
        git, run, old = self._git, self._shell.run, self._old
        if self._setting("merge.verifySignatures") == "true" and git.maybe("verify-commit", tip) is None:
            raise MergeRefused(
                f"{run.work.branch} is not signed, which your merge.verifySignatures asks for. "
                "--squash makes a commit of your own."
            )
        length = git("rev-list", "--first-parent", "--count", f"{old}..{tip}")
        is_in_line = git.maybe("rev-parse", "--verify", "--quiet", f"{tip}~{length}") == old
        if (self._users.maybe("config", "merge.ff") or "").lower() == "only":
            if not is_ancestor(git, old, tip):
                raise NeedsUpdate(f"{run.work.branch} is behind {self._into}, and your merge.ff is `only`.")
            return tip
        if is_in_line and self._setting("merge.ff") != "false":
            return tip
        # Hooks that judge messages let git's own subject through.
        message = f"Merge branch '{run.work.branch}'\n\n{one_line(run.goal, 200)}"
        if names := self._hooks.among(hooks.OF_MERGE):
            # The files are merged already, so git gets a strategy that only names them.
            strategy = self._scratch / f"git-merge-{STRATEGY}"
            strategy.write_text(f"#!/bin/sh\ngit read-tree {tree} && git update-index -q --refresh\nexit 0\n")
            strategy.chmod(0o755)
            with self._hooked(commit_of(git, tree, [old, tip], message), names, "") as hooked:
                hooked = hooked.with_env(PATH=f"{hooked.env['PATH']}{os.pathsep}{self._scratch}")
                hooked("read-tree", old)
                options = "--no-ff", "--no-edit", "--no-log", "--no-gpg-sign", "--no-verify-signatures"
                hooked(
                    "merge", "--quiet", *options, "--no-autostash", "-s", STRATEGY, "-m", f"{message}\n", tip
                )
                message = self._message_of(self._take(hooked))
        return commit_of(git, tree, [old, tip], message, *self._signing)

    def squashed(self, tree: str, message: str) -> str:
        """Makes one commit of the work. The hooks run before the checks, so their edits are checked."""
        git, old, message = self._git, self._old, hidden(message, self._secrets)
        if names := self._hooks.among(hooks.OF_COMMIT):
            draft = commit_of(git, tree, [old], message)
            with self._hooked(draft, names, " --squash --message gives it another message.") as hooked:
                hooked("commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "-F", "-", stdin=message)
                made = self._take(hooked)
            if changed := [*file_changes(git, draft, made)]:
                self._shell.log(f"Your hooks changed {listing(changed)}.")
            tree, message = f"{made}^{{tree}}", self._message_of(made)
        return commit_of(git, tree, [old], message, *self._signing)

    def run_hooks_afterwards(self, *, squashed: bool) -> list[str]:
        """Runs the hooks that follow a merge, where the branch is checked out. Returns what failed."""
        names = self._hooks.among(hooks.AFTERWARDS if squashed else ("post-merge",))
        if not names or not (folder := landing.checked_out(self._shell.run.target, self._into)):
            return []
        failures = []
        for name in names:
            self._shell.log(f"Running your {name} hook.")
            argument = f" {int(squashed)}" if name == "post-merge" else ""
            command = shlex.quote(str(self._hooks.programs[name])) + argument
            result = self._shell.once(command, self._users_environment(folder.folder))
            if not result.passed:
                failures.append(
                    f"Your {name} hook failed: {one_line(result.output, 300) or 'it said nothing'}"
                )
        return failures

    @property
    def bypassed(self) -> str | None:
        """Says what the run's own commits, which a merge keeps as they are, have not been through."""
        faults = []
        if names := self._hooks.among(hooks.OF_COMMIT):
            faults.append(f"have not been through your hooks ({listing(names)})")
        if self._signing:
            faults.append("are not signed")
        return " and ".join(faults) or None

    def _setting(self, key: str) -> str | None:
        return self._users.maybe("config", "--type=bool", key)

    @contextmanager
    def _hooked(self, draft: str, names: list[str], advice: str) -> Iterator[Git]:
        """Yields git, with the hooks, in a checkout of `draft` that is on the base branch."""
        assert self._git.git_dir
        shell, installed = self._shell, self._scratch / "installed"
        self._hooks.install(installed)
        try:
            with checkout.clean(shell, self._git.git_dir, draft, shell.logs / "commit") as made:
                needed = [*self._hooks.folders, *hooks.lend_tools(shell.run.target, made.git)]
                git = made.git.inside(made.git.sandbox and made.git.sandbox.reading(*needed))
                # A hook may call another by this path, as git's own sample of `pre-merge-commit` does.
                if not is_beyond_link(git.folder, ".git/hooks"):
                    remove(git.folder / ".git/hooks")
                    (git.folder / ".git/hooks").symlink_to(installed)
                git("update-ref", f"refs/heads/{self._into}", self._old)
                git("symbolic-ref", "HEAD", f"refs/heads/{self._into}")
                shell.log(f"Committing, with your hooks: {listing(names)}.")
                yield replace(git.with_env(**made.exec_env.env), hooks=installed)
        except checkout.SetupFailed as error:
            raise MergeRefused(str(error)) from None
        except GitFailed as error:
            raise MergeRefused(
                f"Its commit was refused. {hidden(str(error), self._secrets)}{advice}"
            ) from None

    def _take(self, hooked: Git) -> str:
        """Brings the checkout's commit into the mirror. A sandbox has no key, so it is signed afterwards."""
        pack = hooked.raw(
            "pack-objects", "--quiet", "--revs", "--local", "--stdout", stdin=f"HEAD\n^{self._old}\n"
        )
        self._git("unpack-objects", "-q", stdin=os.fsdecode(pack))
        return self._git(
            "rev-parse", "--verify", "--end-of-options", f"{hooked('rev-parse', 'HEAD')}^{{commit}}"
        )

    def _message_of(self, commit: str) -> str:
        return self._git("log", "-1", "--no-show-signature", "--format=%B", commit, "--").rstrip("\n")

    def _users_environment(self, folder: Path) -> ExecEnv:
        """In a sandbox the user's `.git` is read-only, since their own git would run what is put there."""
        shell, run = self._shell, self._shell.run
        most_output = run.settings.max_output_mb * 1e6
        if not run.settings.sandbox:
            return ExecEnv(folder, {**os.environ, MARK: shell.mark}, most_output, secrets=self._secrets)
        assert self._git.git_dir
        alone = run.with_settings(copy_globs=[])
        confined = of_scratch(alone, folder, shell.logs / "afterwards/venv", self._git.git_dir, shell.mark)
        readable = folder / ".git", *self._hooks.folders
        return replace(confined.changing_sandbox(lambda own: own.reading(*readable)), cwd=folder)
