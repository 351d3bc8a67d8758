"""Keeps the user's Python environment and a run's checkout out of each other's way.

An editable install of the target would make a checkout's tests import the original, so the
checkout's matching folders go first on PYTHONPATH. `pip install` would alter the user's virtual
environment, so each checkout gets one of its own that sees the user's packages and installs apart.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from superloop.model.errors import Problem
from superloop.model.text import one_line
from superloop.process.sandbox import bubblewrap
from superloop.process.sandbox.profile import Sandbox

# Editable installs that use an import hook do not show on sys.path; their hook has the folders.
PROBE = """
import json, os, sys
hooks = [m for name, m in list(sys.modules.items()) if name.startswith("__editable__")]
mapped = [os.path.dirname(p) for hook in hooks for p in getattr(hook, "MAPPING", {}).values()]
print(json.dumps(sys.path + mapped))
"""


def import_paths(original: Path, checkout: Path, path: str, commands: list[str]) -> list[str]:
    """Lists the folders of `original` that the user's Pythons import from, and that `checkout` has too."""
    named = [folder for command in commands for folder in re.findall(r"([~/][^\s'\";]*/bin)/", command)]
    folders = [path, *(os.path.expanduser(folder) for folder in named)]
    pythons = {found for folder in folders if (found := _python(folder))}
    entries = [Path(entry).resolve() for python in sorted(pythons) for entry in _probe(python)]
    inner = [entry.relative_to(original) for entry in entries if entry.is_relative_to(original)]
    return list(dict.fromkeys(str(entry) for entry in inner if (checkout / entry).is_dir()))


def shadow_venv(path: str, shadow: Path, sandbox: Sandbox | None = None) -> None:
    """Makes a virtual environment at `shadow` on top of that of the Python on `path`, if it has one.

    That Python runs in `sandbox`, since through an editable install it may start a project's `sitecustomize`.
    """
    python = _python(path)
    if not python or not (python.parent.parent / "pyvenv.cfg").exists() or _is_made(shadow):
        return
    shadow.mkdir(parents=True, exist_ok=True)
    prefix = bubblewrap.prefix(sandbox.writing(shadow)) if sandbox else []
    made = subprocess.run(
        [*prefix, python, "-I", "-m", "venv", "--clear", "--without-pip", shadow], capture_output=True
    )
    if made.returncode:
        raise Problem(f"{python} -m venv failed: {one_line(made.stderr.decode(errors='replace'))}")
    for script in python.parent.iterdir():
        if not (shadow / "bin" / script.name).exists() and _is_python_script(script):
            launcher = shlex.join([str(shadow / "bin" / "python"), str(script)])
            (shadow / "bin" / script.name).write_text(f'#!/bin/sh\nexec {launcher} "$@"\n')
            (shadow / "bin" / script.name).chmod(0o755)
    theirs = [
        entry for entry in _probe(python, *prefix) if entry.endswith(("site-packages", "dist-packages"))
    ]
    # pip hides a folder from an isolated build only if a plain line names it, so each has both forms.
    lines = "".join(f"import site; site.addsitedir({entry!a})\n{entry}\n" for entry in theirs)
    (next(shadow.glob("lib/*/site-packages")) / "superloop.pth").write_text(lines)


def variables(path: str, shadow: Path, checkout: Path, paths: list[str]) -> dict[str, str]:
    found = {"PATH": path}
    if _is_made(shadow):
        found |= {"PATH": f"{shadow / 'bin'}{os.pathsep}{path}", "VIRTUAL_ENV": str(shadow)}
    if paths:
        found["PYTHONPATH"] = os.pathsep.join(str(checkout / entry) for entry in paths)
    return found


def installed_in(shadow: Path) -> list[str]:
    return sorted(record.stem for record in shadow.glob("lib/*/site-packages/*.dist-info"))


def _is_made(shadow: Path) -> bool:
    return any(shadow.glob("lib/*/site-packages/superloop.pth"))


def _python(path: str) -> Path | None:
    found = shutil.which("python", path=path) or shutil.which("python3", path=path)
    return Path(found) if found else None


def _probe(python: Path, *prefix: str) -> list[str]:
    done = subprocess.run([*prefix, python, "-E", "-c", PROBE], capture_output=True, cwd="/")
    return (
        [entry for entry in json.loads(done.stdout.splitlines()[-1]) if entry] if not done.returncode else []
    )


def _is_python_script(file: Path) -> bool:
    """Recognises pip's scripts, which start with a shebang or, for a long path, a line of shell."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(re.match(rb"#![^\n]*/python|#!/bin/sh\n'''exec' ", stream.read(1024)))
