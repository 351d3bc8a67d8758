"""`--help` lists commands and options in groups."""

import inspect

import pytest

from superloop.cli import main, start
from superloop.cli.shared.help import COMMAND_GROUPS, OPTION_GROUPS


def names_in(groups):
    return " ".join(groups.values()).split()


def test_every_command_is_in_one_group():
    assert sorted(names_in(COMMAND_GROUPS)) == sorted(main.COMMANDS)


def test_every_grouped_option_is_one_of_starts():
    assert {*names_in(OPTION_GROUPS)} <= inspect.signature(start.command).parameters.keys()


@pytest.mark.parametrize(
    ("words", "title", "entry"), [([], "Review and merge", "merge"), (["start"], "Limits", "--max-cost")]
)
def test_an_entry_is_listed_under_its_title(capsys, words, title, entry):
    main._app("".join(words))([*words, "--help"], standalone_mode=False)
    section = capsys.readouterr().out.partition(f"\n{title}:\n")[2].partition("\n\n")[0]
    assert entry in [line.split()[0] for line in section.splitlines()]
