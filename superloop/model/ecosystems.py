"""Lists the lock files, install commands and dependency folders of package managers."""

import posixpath
from collections.abc import Iterator

from superloop.model.globs import matches

# The first that a project has decides.
INSTALL_COMMANDS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "npm-shrinkwrap.json": "npm ci",
    "package.json": "npm install",
    "uv.lock": "uv sync --frozen",
    "poetry.lock": "poetry install",
    "Pipfile.lock": "pipenv sync --dev",
    "requirements-dev.txt": "pip install -r requirements-dev.txt",
    "requirements.txt": "pip install -r requirements.txt",
    "pyproject.toml": "pip install -e .",
    "setup.py": "pip install -e .",
    "Gemfile.lock": "bundle install",
    "composer.lock": "composer install",
}
PYTHON_MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements*.txt",
    "uv.lock",
    "poetry.lock",
    "Pipfile*",
)
MANIFESTS_BY_FOLDER = {
    "node_modules": (
        "package.json",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "yarn.lock",
        "pnpm-lock.yaml",
        "bun.lock*",
    ),
    ".venv": PYTHON_MANIFESTS,
    "venv": PYTHON_MANIFESTS,
    "vendor": ("go.mod", "go.sum", "composer.*", "Gemfile*", "Cargo.*"),
    "deps": ("mix.exs", "mix.lock"),
    "Pods": ("Podfile*",),
}


def install_command(files: list[str]) -> str | None:
    return next((command for file, command in INSTALL_COMMANDS.items() if file in files), None)


def stale_folders(copied: list[str], changed: list[str]) -> Iterator[tuple[str, str]]:
    """Yields each copied folder of dependencies whose manifest has changed, with that manifest."""
    for folder in copied:
        parent, name = posixpath.split(folder)
        for file in changed:
            is_below = not parent or file.startswith(f"{parent}/")
            if is_below and matches(posixpath.basename(file), MANIFESTS_BY_FOLDER.get(name, ())):
                yield folder, file
                break
