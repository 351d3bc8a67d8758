"""Puts a scratch checkout back between two runs of checks, so that each sees the commit's files."""

import shutil

from superloop.process.disk import is_beyond_link, remove
from superloop.workspace.git import Git, GitFailed, nul_joined


class RestorePoint:
    """The checkout's tracked files as they are now, which includes what `--setup` did to them."""

    def __init__(self, git: Git) -> None:
        # A check may use the checkout's own index.
        folder, original = git.folder.parent / "index.superloop", git.folder / ".git/index"
        folder.mkdir()
        if git.sandbox and not git.sandbox.can_write(original):
            raise GitFailed("A setup command has made the checkout's git index a link to another file.")
        shutil.copy2(original, folder)
        git = git.at(git.folder, git.folder / ".git").inside(git.sandbox and git.sandbox.writing(folder))
        self._git = git.with_env(GIT_INDEX_FILE=folder / "index")
        self._git("add", "--update")

    def restore(self) -> list[str]:
        """Writes back the tracked files that have changed, and returns them."""
        options = "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules"
        if changed := self._git.names("diff", *options):
            self._git("checkout-index", "--force", "-u", "-z", "--stdin", stdin=nul_joined(changed))
        return changed

    def untracked(self) -> set[str]:
        return {*self._git.names("ls-files", "-z", "--others", "--directory")}

    def remove_all_but(self, untracked: set[str]) -> None:
        for name in self.untracked() - untracked:
            if not is_beyond_link(self._git.folder, name):
                remove(self._git.folder / name)
