"""Reads and writes the folder that records a diagnosis. It is written whole, so a repeat does no harm."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from superloop.workflow import Workdir
from superloop.workflow.unstable import Problem, one_line
from superloop.workflows.diagnose import markdown
from superloop.workflows.diagnose.board import Board
from superloop.workflows.diagnose.topic import RECORDS, record_glob

GITIGNORE = "# Kept even where the project ignores such files.\n!*.json\n!*.log\n!*.md\n!*.patch\n!*.png\n"


def inside(file: str, *folders: str) -> bool:
    return any(file.startswith(f"{folder}/") for folder in folders)


def is_source(file: str) -> bool:
    return RECORDS not in file


def changed_source(workdir: Workdir, commit: str) -> list[str]:
    return [*filter(is_source, workdir.changed_since(commit))]


def _text(workdir: Workdir, file: Path) -> str:
    if not file.resolve().is_relative_to(workdir.folder.resolve()):
        raise Problem(f"{file.relative_to(workdir.folder)} leads out of the target, so it is not read.")
    return file.read_bytes().decode(errors="replace")


class TopicFolder(BaseModel, frozen=True):
    folder: str
    board: Board
    log: str

    @classmethod
    def open(cls, workdir: Workdir, topic: str, commit: str) -> Self:
        """Reads the topic's folder as `commit` has it, or creates a new one."""
        if not (workdir.folder / RECORDS).resolve().is_relative_to(workdir.folder.resolve()):
            raise Problem(f"{RECORDS} leads out of the target, so the diagnosis cannot be recorded there.")
        if boards := sorted(workdir.folder.glob(f"{record_glob(topic)}/{topic}-board.json")):
            return cls._read(workdir, boards[-1])
        new = cls(
            folder=f"{RECORDS}/{workdir.today}-{topic}", board=Board(topic=topic), log=f"# {topic}: log\n"
        )
        new.write(workdir, {})
        if new.path("board.json") not in workdir.changed_since(commit):
            raise Problem(f"git ignores {RECORDS}, where the diagnosis is recorded. Mend .gitignore.")
        return new

    @classmethod
    def _read(cls, workdir: Workdir, file: Path) -> Self:
        name = file.relative_to(workdir.folder)
        try:
            board = Board.model_validate_json(_text(workdir, file).removeprefix("\ufeff"))
        except ValidationError as error:
            fault = error.errors()[0]
            why = one_line(f"{'.'.join(map(str, fault['loc']))} {fault['msg']}")
            raise Problem(f"{name} is damaged ({why}). Restore it, or choose another --topic.") from None
        topic = file.name.removesuffix("-board.json")
        log = _text(workdir, file.with_name(f"{topic}-log.md"))
        return cls(folder=str(name.parent), board=board.updated(topic=topic), log=log)

    def path(self, part: str) -> str:
        return f"{self.folder}/{self.board.topic}-{part}"

    def verdicts(self, workdir: Workdir) -> dict[str, str]:
        """Returns the text of each file of verdicts, by its label."""
        files = (workdir.folder / self.path("verdicts")).glob("*.md")
        return {file.stem: _text(workdir, file) for file in files if file.is_file()}

    def write(self, workdir: Workdir, verdicts: Mapping[str, str]) -> None:
        files = {
            f"{self.folder}/.gitignore": GITIGNORE,
            self.path("log.md"): self.log,
            self.path("board.md"): markdown.page(self.board),
            **{self.path(f"verdicts/{name}.md"): text for name, text in verdicts.items()},
            self.path("board.json"): self.board.model_dump_json(indent=2) + "\n",
        }
        for name, text in files.items():
            workdir.write(workdir.folder / name, text.encode())
