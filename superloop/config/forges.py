"""Finds the forge that a URL belongs to, and that forge's token."""

import os
import re
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from superloop.config.load import NodeConfig
from superloop.model.errors import BadInput
from superloop.model.forge import Repository
from superloop.model.settings import ForgeSettings
from superloop.model.text import masked
from superloop.model.tracking import IssueLink

GITHUB = ForgeSettings(kind="github", url="https://github.com")
GITHUB_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")
NAME = r"(?!\.+/)([\w.-]+/(?!\.+(?:/|$))[\w.-]+?)(?:\.git)?"
SSH = re.compile(rf"(?:ssh://(?:[^@/]+@)?([^:/]+)(?::\d+)?/|(?:[^@/]+@)?([^:/]+):/?){NAME}/?", re.ASCII)
HOW_TO_ADD = "Name its forge under [forges.NAME] in the node's config.toml."


@dataclass(frozen=True)
class ForgeSite:
    """One server of a forge, such as github.com, with the way to find its token."""

    settings: ForgeSettings

    @property
    def url(self) -> str:
        return self.settings.url

    @property
    def variables(self) -> tuple[str, ...]:
        """These variables may hold the token. github.com's usual ones go to no other host."""
        usual = GITHUB_VARIABLES if self.url == GITHUB.url else ()
        return (self.settings.token_env,) if self.settings.token_env else usual

    @property
    def how_to_log_in(self) -> str:
        ways = [f"set {name}" for name in self.variables[:1]] or ["give it a token-env"]
        if self._may_ask_gh:
            ways.append("run `gh auth login`")
        return " or ".join(ways)

    @property
    def _may_ask_gh(self) -> bool:
        return self.settings.kind == "github" and not self.settings.token_env

    def token(self) -> str | None:
        found = next(filter(None, (os.environ.get(name, "").strip() for name in self.variables)), None)
        if not found and self._may_ask_gh:
            found = _login_of_gh(urlsplit(self.url).netloc, minute=int(time.monotonic() // 60))
        return found if found and re.fullmatch(r"[!-~]+", found) else None

    def path_in(self, url: str) -> str | None:
        """Returns what follows the forge's own address in a URL, or None if that is another's."""
        bare = re.sub(r"(?<=://)[^/]*@", "", url, count=1)
        return bare[len(self.url) + 1 :] if bare.lower().startswith(f"{self.url.lower()}/") else None


def sites(config: NodeConfig) -> list[ForgeSite]:
    return [*map(ForgeSite, {own.url: own for own in [GITHUB, *config.forges.values()]}.values())]


def site_of(config: NodeConfig, repository: Repository) -> ForgeSite:
    if site := next((site for site in sites(config) if site.url == repository.site), None):
        return site
    raise BadInput(f"This node does not know {repository.site}. {HOW_TO_ADD}")


def repository_at(config: NodeConfig, url: str) -> Repository:
    """Finds the repository of a URL, which may be its page or its address for git over HTTP or ssh."""
    by_ssh = None if re.match(r"https?://", url, re.IGNORECASE) else SSH.fullmatch(url)
    for site in sites(config):
        if by_ssh and (by_ssh[1] or by_ssh[2]).lower() == urlsplit(site.url).hostname:
            return Repository(site=site.url, name=by_ssh[3])
        if found := re.fullmatch(rf"{NAME}/?", site.path_in(url) or "", re.ASCII):
            return Repository(site=site.url, name=found[1])
    raise BadInput(f"{masked(url)} is not a repository of a forge that this node knows. {HOW_TO_ADD}")


def issue_at(config: NodeConfig, url: str) -> IssueLink:
    if not (found := re.fullmatch(r"(.+)/issues/(\d{1,9})/?([#?].*)?", url.strip())):
        raise BadInput(
            f"{masked(url)} is not the URL of an issue, such as https://github.com/OWNER/NAME/issues/1."
        )
    return IssueLink(repository=repository_at(config, found[1]), number=int(found[2]))


@lru_cache(maxsize=8)
def _login_of_gh(host: str, minute: int) -> str | None:
    env = {name: value for name, value in os.environ.items() if name not in GITHUB_VARIABLES}
    with suppress(OSError, subprocess.SubprocessError):
        asked = ["gh", "auth", "token", "--hostname", host]
        done = subprocess.run(
            asked, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10, check=True
        )
        return done.stdout.strip()
    return None
