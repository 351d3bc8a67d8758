"""Speaks to GitHub, Gitea and Forgejo through one interface, `Forge`."""

from collections.abc import Callable

from superloop.config.forges import ForgeSite
from superloop.forges.forge import Forge
from superloop.forges.gitea import Gitea
from superloop.forges.github import GitHub
from superloop.forges.http import Http
from superloop.model.forge import Repository


def connect(
    site: ForgeSite, repository: Repository, before_write: Callable[[], None] = lambda: None
) -> Forge:
    kind = GitHub if site.settings.kind == "github" else Gitea
    return kind(Http(site, kind.api_of(site.url), kind.WRITE_SPACING, before_write), repository)
