"""The chaos mutants take too long for every change, so this holds them to the code that they edit."""

import pytest

from bench.chaos.mutants import MUTANTS, ROOT


@pytest.mark.parametrize("mutant", MUTANTS.values(), ids=MUTANTS)
def test_a_mutant_finds_each_text_that_it_replaces_exactly_once(mutant):
    for name, old, _ in mutant.edits:
        assert (ROOT / "superloop" / name).read_text().count(old) == 1, (name, old)
