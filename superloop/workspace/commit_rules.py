"""Finds what the user's repository asks of a commit, its hooks and a signature, and makes one that obeys."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from superloop.model.target import Target
from superloop.model.text import listing
from superloop.workspace import git_config
from superloop.workspace.git import Git
from superloop.workspace.merging import commit_of

HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-merge-commit")


@dataclass(frozen=True)
class CommitRules:
    hooks: Path | None
    signs: bool

    @classmethod
    def of(cls, target: Target) -> Self:
        """A URL has only the user's global settings."""
        git = Git(Path(os.sep)) if target.is_url else Git.of_user(Path(target.location))
        hooks = None
        if path := dict(git_config.entries(git)).get("core.hookspath"):
            hooks = git.folder / os.path.expanduser(path)
        elif not target.is_url:
            hooks = Path(git("rev-parse", "--path-format=absolute", "--git-common-dir"), "hooks")
        return cls(hooks, git.maybe("config", "--type=bool", "commit.gpgsign") == "true")

    @property
    def signing(self) -> list[str]:
        """A person is there at a merge, so its commit is signed if their settings say so."""
        return ["--gpg-sign"] if self.signs else []

    @property
    def active_hooks(self) -> list[str]:
        return [name for name in HOOKS if self.hooks and os.access(self.hooks / name, os.X_OK)]

    @property
    def bypassed(self) -> str | None:
        """Says what a run's own commits have not been through."""
        hooks = self.active_hooks
        faults = [f"have not been through your hooks ({listing(hooks)})"] * bool(hooks)
        faults += ["are not signed"] * self.signs
        return " and ".join(faults) or None

    def commit(self, git: Git, checkout: Git, branch: str, parent: str, message: str) -> str:
        """Commits a scratch checkout's files after `parent`, as `git commit` on the user's branch would.

        The hooks may run in a sandbox, which has no key. So `git` gets their result, and signs that.
        """
        assert self.hooks
        # A hook may be a link, and husky's, in .husky/_, do nothing unless they find their scripts above.
        folder = self.hooks.parent if self.hooks.name == "_" else self.hooks
        needed = [folder, *(self.hooks / name for name in self.active_hooks)]
        checkout = checkout.inside(checkout.sandbox and checkout.sandbox.reading(*needed))
        checkout("update-ref", f"refs/heads/{branch}", parent)
        checkout("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        options = "--quiet", "--no-gpg-sign", "--cleanup=whitespace"
        checkout("-c", f"core.hooksPath={self.hooks}", "commit", *options, "-F", "-", stdin=message)
        pack = checkout.raw("pack-objects", "--quiet", "--revs", "--stdout", stdin=f"HEAD\n^{parent}\n")
        git("unpack-objects", "-q", stdin=os.fsdecode(pack))
        made = git("rev-parse", "--verify", "--end-of-options", f"{checkout('rev-parse', 'HEAD')}^{{commit}}")
        worded = git("log", "-1", "--no-show-signature", "--format=%B", made, "--").rstrip("\n")
        return commit_of(git, f"{made}^{{tree}}", [parent], worded, *self.signing)
