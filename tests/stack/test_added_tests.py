"""The gate runs the suite once if an agent has only added tests, and twice wherever that could mislead."""

import pytest

TESTS = "import shop\n\ndef test_old():\n    assert shop.double(2) == 4\n"
MEND = "sed -i 's/return n/return 2 * n/' shop.py"
PATCHES = "def test_new():\\n    assert not shop.__dict__.update(double=lambda n: 4)"


@pytest.fixture
def gated(idle, repo, script):
    repo.commit({"shop.py": "def double(n):\n    return n\n", "test_shop.py": TESTS})

    def run(body, **options):
        ended = idle.complete(repo, script(body), **{"check": "pytest -q", "max_calls": 1} | options)
        return ended.result.evidence, idle.log(ended).count("Checking: ")

    return run


def test_a_test_after_the_mended_ones_costs_no_second_run(gated):
    assert gated(f"{MEND}; printf 'def test_new():\\n    assert shop\\n' >> test_shop.py") == ("checked", 1)


def test_a_test_that_runs_first_and_patches_the_code_is_still_caught(gated):
    assert gated(f"sed -i '2i {PATCHES}' test_shop.py") == (None, 2)


@pytest.mark.parametrize("options", [{"test_report": "none"}, {"protect": "test_*"}])
def test_with_exit_codes_only_or_a_protected_file_it_runs_twice(gated, options):
    assert gated(f"{MEND}; printf '{PATCHES}' >> test_shop.py", **options) == ("checked", 2)


def test_a_new_method_that_replaces_an_inherited_test_is_still_caught(gated, repo):
    base = "import shop\nclass Contract:\n    def test_double(self):\n        assert shop.double(2) == 4\n"
    repo.commit(
        {"base.py": base, "test_shop.py": "from base import Contract\nclass TestShop(Contract):\n    pass\n"}
    )
    assert gated("printf '    def test_double(self):\\n        pass\\n' >> test_shop.py") == (None, 2)
