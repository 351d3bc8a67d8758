"""Sets the demo up in a throwaway home, kills its worker on cue, and clears everything away."""

import os
import shlex
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from superloop.api import submitting
from superloop.api.session import Session
from superloop.demo.stories import STORIES
from superloop.engine.engine import Engine
from superloop.model.errors import BadInput
from superloop.services import stack
from superloop.services.state import StackFiles
from superloop.workspace.git import IDENTITY, Git

Say = Callable[[str], None]


@contextmanager
def staged(workflow: str, keep: Path | None, say: Say) -> Iterator[tuple[Session, str]]:
    if not (story := STORIES.get(workflow.lower())):
        raise BadInput(f"There is no workflow {workflow!r}. Choose from: {', '.join(STORIES)}.")
    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise BadInput(f"--keep {keep} is not an empty folder.")
    say("Demo: the agent is a script, not a model. Redis, Celery, git and the checks are real.")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # so that the stack is still cleared away
    with tempfile.TemporaryDirectory(prefix="superloop-demo-") as folder:
        _switch_home(Path(folder, "home"))
        options: dict[str, object] = {
            "workflow": workflow,
            "target": str(_repository(keep or Path(folder, "shop"))),
            "check": shlex.join([_python(), "-m", "unittest", "-q"]),
            "adapter_command": shlex.join([sys.executable, "-I", f"{story.agent.__file__}"]),
        }
        with Session(flower_port=0, web_port=0) as session:
            engine, over = session.engine, threading.Event()
            try:
                stack.up(engine)
                run_id = submitting.start(session, story.goal, options | story.options).info.id
                if cue := story.kill_at:
                    threading.Thread(
                        target=_kill_on_cue, args=[engine, run_id, cue, over, say], daemon=True
                    ).start()
                yield session, run_id
            finally:
                over.set()
                stack.down(engine.home)


def _python() -> str:
    return "python3" if shutil.which("python3") else sys.executable


def _switch_home(home: Path) -> None:
    """Switches to a throwaway home, so that none of the user's settings apply, least of all their Redis."""
    for name in [
        name for name in os.environ if name.startswith("SUPERLOOP_") and name != "SUPERLOOP_LAUNCHER"
    ]:
        del os.environ[name]
    os.environ["SUPERLOOP_HOME"] = str(home)


def _repository(folder: Path) -> Path:
    bundled = Path(__file__).with_name("project")
    shutil.copytree(bundled, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    git = Git(folder.resolve())
    git("init", "--quiet", "--initial-branch=main")
    git("add", "--all")
    git(*IDENTITY, "commit", "--quiet", "--no-gpg-sign", "--message=A shop with two bugs")
    return git.folder


def _kill_on_cue(engine: Engine, run_id: str, cue: str, over: threading.Event, say: Say) -> None:
    while not over.wait(0.5):
        cued = any(logged.event.text == cue for logged in engine.runs.events(run_id))
        if cued and not over.wait(0.5) and (running := StackFiles(engine.home).stack()):
            os.kill(running.pids["worker"], signal.SIGKILL)
            say("Demo: killed the worker with SIGKILL.")
            return
