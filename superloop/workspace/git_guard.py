"""Keeps the worker's git from running, or showing, what a sandboxed command has written.

A git directory names programs in its config and hooks, and the user's own filters and merge drivers may be
scripts of the repository. So git runs inside wherever it uses a git directory that a command could write,
with one exception for speed: the agent's own is disarmed after each command.
"""

import os
import re
import secrets
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from superloop.model.run import Run
from superloop.process.disk import remove, remove_links, write_atomically, write_if_changed
from superloop.process.sandbox import bubblewrap
from superloop.process.sandbox.profile import Sandbox
from superloop.workspace import confinement, git_config
from superloop.workspace.git import Git

AGENT_GIT = "agent-git"
SELF_CONTAINED = re.compile(r'|cat|true|false|"?(/[\w/.-]*/)?git[- ](lfs|crypt)"? [\w %=-]+')
"""These commands run nothing from the work tree, and may need the network or a key."""
COMMAND = re.compile(r'(?im)(?:clean|smudge|process|driver) *= *"?(.*?)"?$')
SECRET_SETTING = re.compile(
    rb"(?im)(?<!\[transcrypt\]\n)^[ \t]*"
    rb"(extraheader|helper|proxy|[\w-]*(token|pass|password|secret|apikey)) *=.*\n"
)
"""transcrypt keeps its key in the config, and its filter needs that inside."""
LOGIN_IN_URL = re.compile(rb"(?i)(https?://)[^/\s]*@")


@dataclass(frozen=True)
class RunGuard:
    run: Run
    _programs: dict[Path, dict[str, str]] = field(default_factory=dict)

    def sandbox_for(self, git: Git) -> Sandbox:
        """`git` is superloop's own, on a workspace."""
        assert git.git_dir
        own = confinement.of_tools(self.run).writing(git.folder, git.git_dir.with_name(AGENT_GIT))
        return own.reading(*confinement.lenders(git.git_dir))

    def variables(self, git: Git) -> dict[str, str]:
        """Returns the variables with which git starts the user's filters and merge drivers in a sandbox."""
        if git.git_dir is None or git.git_dir == git.folder:
            return {}
        if not (self.run.settings.in_place or (git.git_dir / "config").exists()):
            return {}  # it is yet to be made
        if git.git_dir not in self._programs:
            self._programs[git.git_dir] = self._programs_of(git.at(git.git_dir, git.git_dir))
        programs, found = self._programs[git.git_dir], {}
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        for n, (key, command) in enumerate(programs.items(), first):
            found[f"GIT_CONFIG_KEY_{n}"] = key
            found[f"GIT_CONFIG_VALUE_{n}"] = self._confined(git, command, writes=key.startswith("merge."))
            found["GIT_CONFIG_COUNT"] = str(n + 1)
        return found

    def trusts_submodule(self, git: Git, name: str) -> bool:
        """Returns True if the user, and no agent, has chosen where a submodule comes from."""
        key = f"submodule.{name}.url"
        if git.maybe("config", key):
            return True
        at_start = git.maybe("config", "--blob", f"{self.run.work.origin}:.gitmodules", key)
        return at_start is not None and at_start == git.maybe("config", "--file", ".gitmodules", key)

    def _programs_of(self, git: Git) -> dict[str, str]:
        """A copy's own config names the user's global programs too, so most need no git process for this."""
        if self.run.settings.in_place:
            git = git.at(Path(os.sep))
        elif all(
            map(SELF_CONTAINED.fullmatch, COMMAND.findall(os.fsdecode((git.folder / "config").read_bytes())))
        ):
            return {}
        return {
            key: command
            for key, command in dict(git_config.entries(git)).items()
            if git_config.NAMES_PROGRAM.fullmatch(key) and not SELF_CONTAINED.fullmatch(command)
        }

    def _confined(self, git: Git, command: str, *, writes: bool) -> str:
        """git puts file names into the command, so it goes in a here-document with a random end."""
        assert git.git_dir
        sandbox, config = confinement.of_tools(self.run), git.git_dir / "config"
        sandbox = sandbox.writing(git.folder) if writes else sandbox.reading(git.folder)
        if config.exists() and _without_secrets(config.read_bytes()) == config.read_bytes():
            sandbox = sandbox.reading(git.git_dir, *confinement.lenders(git.git_dir))
        else:
            sandbox = sandbox.standing_in({git.git_dir: None})
        env = {"PATH": self.run.placement.path, "HOME": Path.home(), "GIT_DIR": git.git_dir}
        start = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in env.items())]
        start += [*bubblewrap.prefix(sandbox), "/bin/sh", "-c", 'eval "$(cat <&9)"']
        end = secrets.token_hex(16)
        return f"exec {shlex.join(start).replace('%', '%%')} 9<<'{end}'\n{command}\n{end}\n"


def hide_secrets(git_dir: Path) -> None:
    """Readies a new git directory for a sandbox. git-lfs finds the lender's files without the link."""
    write_atomically(git_dir / "config", _without_secrets((git_dir / "config").read_bytes()))
    if (git_dir / "lfs").is_symlink():
        remove(git_dir / "lfs")


def disarm(git_dir: Path, source: Path) -> None:
    """Makes all that could name a program, or another repository, as it was derived from `source`."""
    try:
        remove_links(git_dir)
        if git_dir.exists():
            for path in (git_dir / "commondir", git_dir / "config.worktree", *git_dir.glob("hooks/*")):
                remove(path)
            write_if_changed(git_dir / "config", _without_secrets((source / "config").read_bytes()))
            write_if_changed(git_dir / "objects/info/alternates", os.fsencode(source / "objects") + b"\n")
    except OSError:
        remove(git_dir)  # it is made again


def _without_secrets(config: bytes) -> bytes:
    return LOGIN_IN_URL.sub(rb"\1", SECRET_SETTING.sub(b"", config))
