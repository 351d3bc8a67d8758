"""Keeps the passwords in the targets' URLs out of the page, and leaves all other text as it is."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from superloop.model.text import URL_SECRET

LOGIN = re.compile(r"://([^/\s:]*)(?::([^/\s]*))?@")
SHORTEST_PASSWORD = 6
"""A shorter one is masked only as part of its URL, because it is bound to occur in ordinary text."""
SHORTEST_TOKEN = 20
"""A user name of this length is taken for a token."""


class Passwords:
    def __init__(self, urls: Iterable[str]) -> None:
        masks: dict[str, str] = {}
        for url in urls:
            masks |= _masks_of(url)
        masks |= {unquote(secret): mask for secret, mask in masks.items()}
        self._masks = sorted(masks.items(), key=lambda pair: -len(pair[0]))

    def masked(self, text: str) -> str:
        for secret, mask in self._masks:
            text = text.replace(secret, mask)
        return text


def _masks_of(url: str) -> dict[str, str]:
    """Maps each secret part of a URL to what is shown in its place."""
    masks, passwords = {}, []
    if login := LOGIN.search(url):
        user, password = login.groups()
        if password:
            masks[f"{user}:{password}@"] = "***@"
            passwords.append(password)
        if len(user) >= SHORTEST_TOKEN:
            passwords.append(user)
    for parameter in URL_SECRET.finditer(url):
        masks[parameter[0]] = f"{parameter[1]}***"
        passwords.append(parameter[0].removeprefix(parameter[1]))
    return masks | {password: "***" for password in passwords if len(password) >= SHORTEST_PASSWORD}
