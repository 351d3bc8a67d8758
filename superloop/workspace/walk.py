"""Lists the files of a folder that has no git history to ask."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

SKIPPED = {".git", ".agent-tasks", ".venv", "node_modules", "__pycache__"}
MOST_FILES = 50_000


def files_in(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    def walk() -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if name not in SKIPPED]
            yield from filter(Path.is_file, (Path(parent, name) for name in names))

    return ((str(file.relative_to(folder)), file.stat()) for file in islice(walk(), MOST_FILES))
