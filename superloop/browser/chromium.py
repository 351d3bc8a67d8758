"""Finds the Chromium that Playwright is to drive. Playwright is an optional extra, so it is loaded late."""

import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from superloop.model.errors import Problem

PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class NoBrowser(Problem):
    exit_code = 127
    """This is the shell's code for a missing program, so a run blames the machine and not the work."""


def locate(path: str | None = None) -> str:
    """Returns the browser on `path` or, failing that, the one that Playwright has installed."""
    python = shlex.quote(sys.executable)
    if not find_spec("playwright"):
        raise NoBrowser(f"Checking a page needs Playwright. Run `{python} -m pip install playwright`.")
    if found := next(filter(None, (shutil.which(name, path=path) for name in PROGRAMS)), None):
        return found
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        own = playwright.chromium.executable_path
    if not Path(own).exists():
        raise NoBrowser(f"No Chromium is installed. Run `{python} -m playwright install chromium`.")
    return own


def is_installed(path: str) -> bool:
    try:
        return bool(locate(path))
    except NoBrowser:
        return False
