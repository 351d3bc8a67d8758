"""Searches all of a commit for a text. That is slow in a large repository, so each answer is kept."""

from superloop.workspace.git import Git

MAX_ANSWERS = 1000
_answers: dict[tuple[str, str], bool] = {}


def holds(git: Git, commit: str, text: str) -> bool:
    """Returns True if a file's content or path has the text, and raises if the commit cannot be read."""
    answer = _answers.get((commit, text))
    if answer is None:
        if len(_answers) >= MAX_ANSWERS:
            _answers.clear()
        answer = _answers[commit, text] = _search(git, commit, text)
    return answer


def _search(git: Git, commit: str, text: str) -> bool:
    if text in git("ls-tree", "-r", "-z", "--name-only", commit):
        return True
    lines = text.split("\n")
    middle_line = lines[len(lines) // 2]  # git searches line by line, and a key's first line is any key's
    # The text goes through stdin, because every user can read a process's arguments.
    search = "grep", "--quiet", "--text", "--fixed-strings", "--no-recurse-submodules", "-f", "-"
    return bool(middle_line) and git.maybe(*search, commit, "--", stdin=f"{middle_line}\n") is not None
