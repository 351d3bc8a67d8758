"""Lists the built-in workflows without importing them, which is slow."""

import pkgutil
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "workflows"


@cache
def built_in() -> list[str]:
    return [module.name for module in pkgutil.iter_modules([str(FOLDER)])]
