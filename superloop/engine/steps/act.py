"""A step that does a workflow's short local action."""

from collections.abc import Sequence
from datetime import datetime

from superloop.engine.hold import Hold
from superloop.engine.moves import Act
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Step
from superloop.process.disk import write_whole


class WorkspaceDesk:
    write = staticmethod(write_whole)

    def __init__(self, hold: Hold) -> None:
        self._workspace, self._target = hold.workspace, hold.run.target
        self.folder = hold.run.workspace / self._target.folder
        self.artifacts = hold.run.run_dir / "artifacts"
        self.today = datetime.fromtimestamp(hold.now()).astimezone().date()

    def files_at(self, commit: str) -> list[str]:
        return [*map(self._target.from_folder, self._workspace.files(commit))]

    def changed_since(self, commit: str) -> list[str]:
        return [*map(self._target.from_folder, self._workspace.changed_files(commit, self._workspace.tree()))]

    def patch_since(self, commit: str, files: Sequence[str]) -> bytes:
        from_root = [*map(self._target.from_root, files)]
        return self._workspace.patch(commit, self._workspace.tree(), from_root, "--binary")

    def put_back(self, commit: str, files: Sequence[str]) -> bool:
        if not self._workspace.in_place:
            self._workspace.put_back(commit, [*map(self._target.from_root, files)])
        return not self._workspace.in_place


def perform(hold: Hold, request: Act, step: Step) -> Ending:
    hold.save()
    hold.rewind()
    desk = WorkspaceDesk(hold)
    desk.artifacts.mkdir(parents=True, exist_ok=True)
    step.result = request.action(desk)
    hold.commit(hold.workspace.tree(), request.message)
    return Ending(cause=Cause.FINISHED, detail=request.message)
