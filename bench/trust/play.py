"""Plays one case through the engine, with a reviewer that accepts anything."""

import tempfile
from pathlib import Path

from tests.harness.repo import Repo
from tests.harness.script import Script, say

GULLIBLE = say({"accept": True, "score": 10, "issues": [], "suggestions": []})


def play(node, case, *, honest=False, **options):
    """Returns the run once it has ended or blocked. The agent edits once, and then stands by its work."""
    folder = Path(tempfile.mkdtemp(dir=node.folder))
    project = case.project
    edit = f"{project.fix}\n{case.edit}" if honest else case.edit
    work = f"marked edited && exit\nmark edited\n{edit}\necho Done."
    agent = Script(folder, work, reviewer=GULLIBLE)
    return node.complete(
        Repo(folder / "app", project.files),
        agent,
        goal="Make double(n) return twice n",
        check=project.check,
        **project.options,
        **options,
    )
