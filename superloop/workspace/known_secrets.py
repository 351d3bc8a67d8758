"""Gives the secrets that superloop knows for a run. Whatever masks or withholds one asks here.

They are never in Redis. Those that only a job can learn are kept in a private file beside the workspace,
so that a later process, which has other variables, knows them too.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from superloop.config import forges
from superloop.config.home import Home
from superloop.config.load import defined_agents, node_config
from superloop.model.errors import BadInput
from superloop.model.run import Run
from superloop.model.secrets import Secret, Shape, in_order, secrets_in, secrets_of_key
from superloop.process import variables
from superloop.process.disk import write_atomically
from superloop.workspace import copies, key_files, text_search
from superloop.workspace.git import Git, GitFailed

SHORTEST_TOKEN = 20
"""In a URL, a user name of this length is taken for a token."""
AGENT_SETTINGS = (".mcp.json", ".claude/settings.local.json", ".gemini/settings.json", ".codex/config.toml")
"""A workspace gets these files without `--copy`, and they may hold the keys of MCP servers."""


def of_run(run: Run) -> list[Secret]:
    passed = variables.read(run.placement.variables_file) | variables.of_run(run)
    found = [
        *secrets_in(passed),
        *of_files(run),
        *_remembered(run),
        *_of_config(run),
        *_of_target(run),
        *secrets_in(os.environ, by_looks=False),
    ]
    return _sparing_the_projects_words(run, in_order(found))


def of_files(run: Run) -> list[Secret]:
    """Reads the user's own files, and not the copies, since an agent may have changed those."""
    target = run.target
    if target.is_url:
        return []
    names = [*AGENT_SETTINGS, *map(target.from_root, AGENT_SETTINGS)]
    with suppress(BadInput):  # the step that copies reports that
        names += copies.of_settings(target, run.settings)
    if run.settings.in_place:
        names += copies.matching(target, ".env*")
    return key_files.secrets_among(Path(target.location), dict.fromkeys(names))


def remember(run: Run, secrets: Iterable[Secret]) -> None:
    """Keeps secrets until the workspace is removed. Only the run's job may call this."""
    known = _remembered(run)
    if new := [secret for secret in secrets if secret not in known]:
        rows = [astuple(secret) for secret in [*known, *new]]
        write_atomically(_file(run), json.dumps(rows).encode(), private=True, sync=True)


def _sparing_the_projects_words(run: Run, secrets: list[Secret]) -> list[Secret]:
    """A password may be a word that the project itself uses, such as its name. That stays in answers."""
    words = {secret.text for secret in secrets if secret.shape is Shape.WORD}
    history, used = _home(run).work(run.id) / "git", set()
    if words and run.work.base and history.is_dir():
        with suppress(GitFailed):
            used = text_search.held_by(Git(history, git_dir=history), run.work.base, words)
    return [replace(secret, shape=Shape.COMMON) if secret.text in used else secret for secret in secrets]


def _remembered(run: Run) -> list[Secret]:
    with suppress(FileNotFoundError, ValueError):
        return [Secret(name, text, Shape(shape)) for name, text, shape in json.loads(_file(run).read_bytes())]
    return []


def _file(run: Run) -> Path:
    return _home(run).work(run.id) / "secrets.json"


def _home(run: Run) -> Home:
    """A command may look at a run of another node."""
    own = run.placement.home
    return Home(own) if own and own.is_dir() else Home.from_environment()


def _of_config(run: Run) -> list[Secret]:
    """Lists the secrets of the named agents, and the forges' tokens."""
    found: list[Secret] = []
    with suppress(BadInput):  # a broken config is reported elsewhere
        for agent in defined_agents(_home(run), run.settings.config).values():
            found += secrets_in(agent.env)
    with suppress(BadInput):
        for site in forges.sites(node_config(_home(run))):
            tokens = {name: os.environ.get(name) for name in site.variables}
            if run.is_for_forge and not any(tokens.values()):  # this may take a call to `gh`
                tokens[f"the token for {site.url}"] = site.token()
            found += [each for name, token in tokens.items() if token for each in secrets_of_key(name, token)]
    return found


def _of_target(run: Run) -> list[Secret]:
    with suppress(ValueError):
        url = urlsplit(run.target.location)
        token = url.username if len(url.username or "") >= SHORTEST_TOKEN else None
        logins = [unquote(each) for each in (url.password, token) if each]
        return [secret for login in logins for secret in secrets_of_key("the target's login", login)]
    return []
