"""Shows the files in a run's folder, such as its prompts and transcripts, and no others."""

import os
from contextlib import suppress
from pathlib import Path

from superloop.api.session import Session
from superloop.model.errors import BadInput, NotFound
from superloop.model.run import Run
from superloop.model.text import masked, plain
from superloop.process.command import Transcript
from superloop.workspace import known_secrets

MOST_FILES = 2000
MOST_TEXT_BYTES = 1_000_000
MOST_IMAGE_BYTES = 20_000_000


def listing(session: Session, name: str) -> dict[str, int]:
    """Returns the size of each plain file that has any content, by its path in the folder."""
    folder, found = _folder(session, session.find(name)), {}
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, each) for each in names):
            with suppress(FileNotFoundError):
                if file.is_file() and not file.is_symlink() and (size := file.stat().st_size):
                    found[plain(str(file.relative_to(folder)))] = size
    return dict(sorted(found.items())[:MOST_FILES])


def text(session: Session, name: str, path: str) -> tuple[str, bool]:
    """Returns a file's text, with known secrets masked, and whether only its end is there."""
    run = session.find(name)
    file = _file(session, run, path)
    transcript = Transcript(file.parent, known_secrets.of_run(run))
    return masked(plain(transcript.tail(file, MOST_TEXT_BYTES))), file.stat().st_size > MOST_TEXT_BYTES


def image(session: Session, name: str, path: str) -> bytes:
    file = _file(session, session.find(name), path)
    if file.stat().st_size > MOST_IMAGE_BYTES:
        raise BadInput(f"{path} is over 20 MB.")
    return file.read_bytes()


def _folder(session: Session, run: Run) -> Path:
    if run.placement.node != session.home.node:
        raise NotFound(f"The files of run {run.id} are on node {run.placement.node}, and not on this one.")
    return run.placement.run_dir.resolve()


def _file(session: Session, run: Run, path: str) -> Path:
    """Returns a file of the run's folder. It refuses a path that goes through a link, or up a folder."""
    folder = _folder(session, run)
    with suppress(OSError, ValueError, RuntimeError):
        if (file := folder / path).is_relative_to(folder) and file.resolve() == file and file.is_file():
            return file
    raise NotFound(f"Run {run.id} has no file {plain(path)!r}.")
