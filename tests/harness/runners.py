"""The real test runners, for tests and benchmarks of what the gate reads from them."""

import os
import shutil
import subprocess
from pathlib import Path

NODE_BIN = Path(__file__).parents[2] / ".test-runners/node_modules/.bin"
# Found now, since tests narrow PATH later.
PROGRAMS = {name: shutil.which(name) for name in ("node", "npm", "go", "cargo", "cc", "ld", "as")}
PROGRAMS |= {name: shutil.which(name, path=NODE_BIN) for name in ("mocha", "jest", "vitest")}
ENVIRONMENT = dict(os.environ)


def missing():
    absent = [name for name, program in PROGRAMS.items() if not program]
    try:
        _ask("rustc", "--version")  # rustup's stand-in is on PATH even with no toolchain
    except (OSError, subprocess.CalledProcessError):
        absent.append("rustc")
    return absent


def runner_folder(folder):
    """Makes a folder for PATH whose runners work under any HOME, and share one Go build cache."""
    folder.mkdir()
    for name, program in PROGRAMS.items():
        if name not in ("go", "cargo"):
            (folder / name).symlink_to(program)
    cache, rust = _ask("go", "env", "GOCACHE"), _ask("rustc", "--print", "sysroot") + "/bin"
    scripts = {
        "go": f'GOCACHE="{cache}" GOPROXY=off CGO_ENABLED=0 exec "{PROGRAMS["go"]}" "$@"',
        "cargo": f'RUSTC="{rust}/rustc" RUSTDOC="{rust}/rustdoc" exec "{rust}/cargo" --offline "$@"',
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return folder


def _ask(*command):
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True).stdout.strip()
