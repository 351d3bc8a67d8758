"""Hands a visit's record and screenshot from `superloop browse` to the run whose check it is."""

import uuid
from pathlib import Path

from superloop.model.page import Visit
from superloop.process.command import Transcript

VARIABLE = "SUPERLOOP_PAGES"
"""The folder in which a check's visits are kept."""


def new_screenshot(folder: Path) -> Path:
    return folder / f"page-{len([*folder.glob('page-*.json')]) + 1}-{uuid.uuid4().hex[:4]}.png"


def store(visit: Visit, screenshot: Path) -> None:
    screenshot.with_suffix(".json").write_text(
        visit.model_dump_json(indent=2, exclude={"new_errors"}), "utf-8"
    )


def visits_in(transcript: Transcript) -> list[Visit]:
    files = sorted(transcript.folder.glob("page-*.json"))
    return [Visit.model_validate_json(transcript.masked(file.read_text("utf-8"))) for file in files]
