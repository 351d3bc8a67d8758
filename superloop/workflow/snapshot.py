"""Copies a workflow's file and its templates into a folder that is named by their digest."""

import hashlib
import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from superloop.model.errors import BadInput

MOST_BYTES = 1_000_000
TEMPLATES = ("*.j2", "templates/**/*.j2")


def is_file(name: object) -> bool:
    """Returns True if a value of `workflow` names a file, and not an installed workflow."""
    return isinstance(name, str) and name.strip().lower().endswith(".py")


def take(file: Path, snapshots: Path) -> str:
    """Copies a workflow's file and its templates into `snapshots`, and returns their digest."""
    if not file.is_file():
        raise BadInput(f"There is no workflow file {file}. `superloop workflow new FILE` writes one.")
    found = [file, *(each for pattern in TEMPLATES for each in file.parent.glob(pattern) if each.is_file())]
    if sum(each.stat().st_size for each in found) > MOST_BYTES:
        raise BadInput(f"{file} and the templates beside it are larger than 1 MB, which is the limit.")
    names = [file.with_suffix(".py").name, *(str(each.relative_to(file.parent)) for each in found[1:])]
    return unpack(_joined(dict(zip(names, map(_text_of, found), strict=True))), snapshots)


def packed(folder: Path) -> str:
    found = (each for pattern in ("*.py", *TEMPLATES) for each in folder.glob(pattern))
    return _joined({str(each.relative_to(folder)): _text_of(each) for each in found})


def unpack(text: str, snapshots: Path) -> str:
    """Writes a snapshot whole or not at all, and returns its digest."""
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    if not (snapshots / digest).exists():
        snapshots.parent.mkdir(0o700, parents=True, exist_ok=True)
        snapshots.mkdir(0o700, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=snapshots))
        for name, content in json.loads(text).items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(content, "utf-8")
        with suppress(OSError):  # another process has just written the same
            draft.rename(snapshots / digest)
        shutil.rmtree(draft, ignore_errors=True)
    return digest


def _joined(files: dict[str, str]) -> str:
    return json.dumps(files, sort_keys=True)


def _text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
