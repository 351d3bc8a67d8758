"""Searches all of a commit for texts. That is slow in a large repository, so each answer is kept."""

from collections.abc import Collection

from superloop.workspace.git import Git

MAX_ANSWERS = 10_000
_answers: dict[tuple[str, str], bool] = {}


def held_by(git: Git, commit: str, texts: Collection[str]) -> set[str]:
    """Returns the texts that a file's content or path has. It raises if the commit cannot be read."""
    if len(_answers) > MAX_ANSWERS:
        _answers.clear()
    answers = {text: _answers.get((commit, text)) for text in texts}
    if unknown := [text for text, answer in answers.items() if answer is None]:
        found = _search(git, commit, unknown)
        for text in unknown:
            answers[text] = _answers[commit, text] = text in found
    return {text for text, answer in answers.items() if answer}


def _search(git: Git, commit: str, texts: list[str]) -> set[str]:
    paths = git("ls-tree", "-r", "-z", "--name-only", commit)
    lines = {text: _telling_line(text) for text in texts}
    options = "--only-matching", "-h", "--no-color", "--text", "--fixed-strings", "--no-recurse-submodules"
    # The texts go through stdin, because every user can read a process's arguments.
    matches = git.maybe("grep", *options, "-f", "-", commit, "--", stdin="\n".join(lines.values())) or ""
    return {text for text in texts if text in paths or lines[text] in matches}


def _telling_line(text: str) -> str:
    """git searches line by line, and the first line of a key is that of any key."""
    lines = [line for line in text.split("\n") if line.strip()]
    return lines[len(lines) // 2]
