"""Follows the symbolic links in a path one by one, so that a sandbox can have the same ones."""

import os

MOST_LINKS = 40


def follow(path: str) -> tuple[str, dict[str, str]]:
    """Returns where an absolute path really is, and each link on the way there with its text."""
    real, left = "", path.split("/")
    links: dict[str, str] = {}
    followed = 0
    while left and followed < MOST_LINKS:
        part, *left = left
        if part == "..":
            real = real.rpartition("/")[0]
        elif part not in ("", "."):
            place = f"{real}/{part}"
            if not os.path.islink(place):
                real = place
                continue
            links[place] = text = os.readlink(place)
            left, followed = [*text.split("/"), *left], followed + 1
            if text.startswith("/"):
                real = ""
    return real or "/", links


def is_within(path: str, folder: str) -> bool:
    """Works like `Path.is_relative_to`, which is too slow for the hundreds of tests that a call takes."""
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
