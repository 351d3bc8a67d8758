"""Decides what the sandbox of a run's checkout holds."""

import os
from collections.abc import Mapping
from pathlib import Path

from superloop.config.home import Home
from superloop.config.load import node_config
from superloop.model.network import Network
from superloop.model.run import Run
from superloop.process.environment import CERTIFICATES, allowed
from superloop.process.sandbox import toolchains
from superloop.process.sandbox.profile import Sandbox
from superloop.workspace.expand import expand

TMP = Path("/tmp")
ELSEWHERE = ("XDG_*", "CARGO_HOME", "GOPATH")
"""These variables name folders that are not inside. Without them, tools use the private home."""
TOOLS = ("JAVA_HOME", "GOROOT")
CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "npm_config_cache": "npm",
    "GOMODCACHE": "go",
    "CARGO_HOME": "cargo",
    "GRADLE_USER_HOME": "gradle",
}


def private_folders(run: Run) -> tuple[Path, ...]:
    """Lists the folders that are never inside as a whole."""
    states = (path for home in _homes(run) for path in (home.path, home.socket.parent))
    target = [] if run.target.is_url else [Path(run.target.location)]
    return tuple(dict.fromkeys([Path.home().resolve(), *states, run.placement.run_dir.parent, *target]))


def of_tools(run: Run) -> Sandbox:
    """Returns a sandbox with the run's tools and the user's extra paths, but no checkout and no network."""
    private, settings = private_folders(run), run.settings
    named = [
        *map(Path, {*allowed([*CERTIFICATES, *TOOLS]).values()}),
        _browsers(),
        Path.home() / ".tool-versions",
    ]
    named = [path for path in named if path.is_absolute() and not toolchains.holds_any(path, private)]
    return Sandbox(
        read=(*toolchains.on_path(run.placement.path, private), *named, *_paths(settings.sandbox_read)),
        write=_paths(settings.sandbox_write),
        hidden=private,
        stand_ins={Path.home(): None, TMP: None},
    )


def of_checkout(run: Run, root: Path, venv: Path, history: Path) -> Sandbox | None:
    """Returns None if the run has no sandbox. The private home and /tmp are kept beside `venv`."""
    if not (settings := run.settings).sandbox:
        return None
    tools, redis_url = of_tools(run), node_config(_homes(run)[0]).redis_url
    beside = {
        Path(name).parts[1] for name in map(run.target.from_root, settings.copy_globs) if name[:3] == "../"
    }
    copies = [path for name in beside for path in expand(root.parent, name) if path.suffix != ".superloop"]
    return Sandbox(
        read=(*tools.read, *lenders(history)),
        write=(*tools.write, root, venv, *([] if settings.in_place else copies)),
        hidden=tools.hidden,
        stand_ins={Path.home(): venv.with_name("home.superloop"), TMP: venv.with_name("tmp.superloop")},
        network=Network(
            settings.sandbox_network, tuple(settings.sandbox_hosts), tuple(settings.sandbox_ports), redis_url
        ),
    )


def lenders(git_dir: Path) -> list[Path]:
    """Lists the stores of objects that a copy of one of our own git directories borrows from."""
    found, alternates = [git_dir / "objects", git_dir / "lfs/objects"], git_dir / "objects/info/alternates"
    for line in alternates.read_bytes().splitlines() if alternates.exists() else ():
        if line[:1] not in b"#":
            found += lenders((git_dir / "objects" / os.fsdecode(line)).parent)
    return found


def variables(env: Mapping[str, str], cache: Path | None = None) -> dict[str, str]:
    """Returns the worker's variables as they are to be inside, where package managers use `cache`."""
    dropped = allowed(ELSEWHERE, env)
    kept = {name: value for name, value in env.items() if name not in dropped}
    cached = {name: str(cache / folder) for name, folder in CACHES.items()} if cache else {}
    return (
        kept
        | cached
        | {"HOME": str(Path.home()), "TMPDIR": str(TMP), "PLAYWRIGHT_BROWSERS_PATH": str(_browsers())}
    )


def _homes(run: Run) -> list[Home]:
    """A command such as `merge` may check a run of another node, so this node's home counts too."""
    own = run.placement.home
    return [*([Home(own)] if own and own.is_dir() else []), Home.from_environment()]


def _browsers() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or Path(cache, "ms-playwright"))


def _paths(listed: list[str]) -> tuple[Path, ...]:
    return tuple(Path(os.path.expanduser(path)) for path in listed)
