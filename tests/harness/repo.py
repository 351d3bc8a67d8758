"""A user's git repository."""

import os
import subprocess
from pathlib import Path

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "User" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "user@localhost" for who in ("AUTHOR", "COMMITTER")},
}


class Repo:
    def __init__(self, path, files=None, *options):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main", *options)
        self.commit(files or {"README": "A project.\n"})

    @classmethod
    def at(cls, path):
        """Opens a repository that is there already."""
        repo = cls.__new__(cls)
        repo.path = Path(path)
        return repo

    def clone(self, path, *options):
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("clone", "--quiet", *options, f"file://{self}", path)
        return Repo.at(path)

    def changed(self, old, new):
        return set(self.git("diff", "--name-only", old, new).splitlines())

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def git(self, *args):
        command = ["git", "-c", "protocol.file.allow=always", "-c", "safe.directory=*", *map(str, args)]
        done = subprocess.run(command, cwd=self.path, env=GIT_ENV, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
            if text.startswith("#!"):
                (self.path / name).chmod(0o755)

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=A change")
        return self.git("rev-parse", "HEAD")

    def read(self, ref, name):
        return self.git("show", f"{ref}:{name}")

    def files(self, ref):
        return set(self.git("ls-tree", "-r", "--name-only", ref).splitlines())

    def branches(self):
        return set(self.git("branch", "--format=%(refname:short)").splitlines())
