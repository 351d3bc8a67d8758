"""Gives git a forge's token: in its environment, for that host alone, and so that no helper stores it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from superloop.config import forges
from superloop.config.home import Home
from superloop.config.load import node_config
from superloop.model.errors import BadInput

VARIABLE = "SUPERLOOP_GIT_TOKEN"
# printf is part of the shell, so the token is in no process's arguments.
HELPER = (
    f"""!f() {{ test "$1" != get || printf 'username=x-access-token\\npassword=%s\\n' "${VARIABLE}"; }}; f"""
)


def for_transfer(arguments: Iterable[str | Path]) -> tuple[list[str], dict[str, str]] | None:
    """Returns git's options and variables, if an argument is a URL of a forge that has a token."""
    urls = [word for word in map(str, arguments) if word.startswith(("https://", "http://"))]
    with suppress(BadInput):  # a broken config is reported elsewhere
        for site in forges.sites(node_config(Home.from_environment())) if urls else ():
            if any(site.path_in(url) is not None for url in urls) and (token := site.token()):
                key = f"credential.{'/'.join(site.url.split('/')[:3])}.helper"
                return ["-c", f"{key}=", "-c", f"{key}={HELPER}"], {VARIABLE: token}
    return None
