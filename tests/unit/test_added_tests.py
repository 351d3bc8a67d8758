"""Which changes to a test file need no second run of the suite."""

import pytest

from superloop.model.added_tests import only_adds_tests

OLD = """\
import pytest
from shop import double

LIMIT = 4

def test_old():
    assert double(2) == LIMIT

class TestMore:
    def test_in_class(self):
        assert len([]) == 0
"""
NEW = "def test_new():\n    assert double(0) == 0\n"
SETS_STATE = [
    "shop.RATE = 3",
    "os.environ['A'] = ''",
    "shop.set_rate(3)",
    "assert not setattr(shop, 'A', 1)",
    "import cheat",
]


@pytest.mark.parametrize(
    "after",
    [
        OLD + NEW,
        OLD + "def test_new():\n    cart = Cart()\n    cart.add(1)\n"
        "    with pytest.raises(KeyError):\n        double(cart)\n",
        OLD.replace("def test_old", f"{NEW}# A comment.\ndef test_old"),
        OLD + "    def test_another(self, tmp_path):\n        pass\n",
        f"import json\n{OLD}@pytest.mark.parametrize('n', [-1, (2, 'a')], ids=['a', 'b'])\n{NEW}",
        f"\ufeff{OLD}from pathlib import Path\n@pytest.mark.slow\ndef test_new(a: Path) -> None:\n    pass\n",
    ],
)
def test_plain_new_tests_and_their_imports_are_harmless(after):
    assert only_adds_tests(OLD, after, {"shop", "test_shop"})


@pytest.mark.parametrize(
    "after",
    [
        OLD.replace("== LIMIT", "== 2") + NEW,
        OLD.replace("class TestMore:", "class TestMore(Other):"),
        OLD + "LIMIT = 2\n",
        OLD + "def test_old():\n    pass\n",
        OLD + "    def test_in_class(self):\n        pass\n",
        OLD + "def setup_function():\n    patch()\n",
        OLD + f"@pytest.fixture(autouse=True)\n{NEW}",
        OLD + f"@pytest.mark.skipif(patch(), reason='')\n{NEW}",
        OLD + "def test_new(x=patch()):\n    pass\n",
        OLD + "def test_new() -> patch():\n    pass\n",
        OLD.replace("import double", "import fake as double"),
        OLD.replace("import double", "import double, fake as len"),
        OLD.replace("import double", "import double, setup_module"),
        OLD.replace("import double", "import double, pytestmark"),
        OLD.replace("import double", "import double, cheat"),
        OLD.replace("import double", "import double, fixture_of_every_test"),
        OLD.replace("from shop import double\n", "") + "from shop import double\n",
        "from shop import double\n" + OLD.replace("from shop import double\n", ""),
        "import shop as early\n" + OLD,
        "from __future__ import annotations\n" + OLD,
        "from json import loads as len\n" + OLD,
        "from json import loads as setup_module\n" + OLD,
        "from json import *\n" + OLD,
        "from .json import loads\n" + OLD,
        "import random\n" + OLD,
        "# coding: unicode_escape\n" + OLD + "#\\nLIMIT = 2\n",
        OLD + f"@pytest.mark.parametrize('n', ['patch()'], ids=exec)\n{NEW}",
        OLD + f"@pytest.mark.parametrize('n', double)\n{NEW}",
        OLD + f"@pytest.mark.skipif('patch()', reason='')\n{NEW}",
        OLD + "def test_new(x: double.patch):\n    pass\n",
        "from shop import *\n" + OLD,
        "import cheat\n" + OLD,
        "import stranger\n" + OLD,
        OLD + "def test_new(:",
        OLD + "def test_inherited():\n    pass\n",
        *(f"{OLD}def test_new():\n    {body}\n" for body in SETS_STATE),
    ],
)
def test_anything_that_could_act_on_the_old_tests_is_not(after):
    assert not only_adds_tests(OLD, after, {"shop", "cheat", "random"}, {"test_inherited"})
