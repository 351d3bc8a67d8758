"""Carries out a step that runs a workflow's own short Python function on the files (`Flow.act`)."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from superloop.engine.job import own_code
from superloop.engine.job.context import JobContext
from superloop.model.ending import Cause, Ending
from superloop.model.errors import Problem
from superloop.model.journal import Step
from superloop.model.secrets import hidden_in_json
from superloop.process.disk import write_atomically
from superloop.workflow.requests import Act


class WorkspaceWorkdir:
    def __init__(self, context: JobContext) -> None:
        self._workspace, self._target = context.workspace, context.run.target
        self.folder = context.run.placement.workspace / self._target.folder
        self.artifacts = context.run.placement.run_dir / "artifacts"
        self.today = datetime.fromtimestamp(context.now()).astimezone().date()

    def write(self, file: Path, data: bytes) -> int:
        """An agent may have made one of the file's folders a link."""
        roots = self._workspace.git.folder, self.artifacts
        if not any(file.parent.resolve().is_relative_to(root.resolve()) for root in roots):
            raise Problem(f"{file.parent} leads out of the workspace, so {file.name} is not written there.")
        if file.parent.resolve().is_relative_to(self.artifacts.resolve()):
            data = os.fsencode(self._workspace.leaks.masked(os.fsdecode(data)))
        return write_atomically(file, data)

    def files_at(self, commit: str) -> list[str]:
        return [*map(self._target.from_folder, self._workspace.commits.files(commit))]

    def changed_since(self, commit: str) -> list[str]:
        return [
            *map(
                self._target.from_folder,
                self._workspace.commits.changed_files(commit, self._workspace.tree()),
            )
        ]

    def patch_since(self, commit: str, files: Sequence[str]) -> bytes:
        from_root = [*map(self._target.from_root, files)]
        return self._workspace.commits.patch(commit, self._workspace.tree(), from_root, "--binary")

    def put_back(self, commit: str, files: Sequence[str]) -> bool:
        return self._workspace.put_back(commit, [*map(self._target.from_root, files)])


def perform(context: JobContext, request: Act, step: Step) -> Ending:
    context.save()
    context.workspace.rewind()
    workdir = WorkspaceWorkdir(context)
    workdir.artifacts.mkdir(parents=True, exist_ok=True)
    with own_code.watched(context, "action", own_code.ACTION_SECONDS):
        result = request.action(workdir)
    # The action may have read what an agent wrote in an ignored file, or in the user's own folder.
    step.result = hidden_in_json(result, context.workspace.leaks.secrets)
    context.workspace.commit(context.workspace.tree(), request.message)
    return Ending(cause=Cause.FINISHED, detail=request.message)
