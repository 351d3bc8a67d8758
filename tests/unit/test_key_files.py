"""Which secrets are read out of the files that a run copies."""

import json
import random

import pytest

from superloop.model.secrets import hidden, in_order
from superloop.workspace.key_files import secrets_among, secrets_in_file

KEY = "dummy-4eC39HqLyjWD"
LINES = ["MIIEvQIBADANBgkqhkiG9w0dummy/dummy+1", "dummy2dummy/dummy+dummy3dummy=="]
PEM = "\n".join(["-----BEGIN PRIVATE KEY-----", *LINES, "-----END PRIVATE KEY-----"])
ORDINARY = """\
DEBUG=true
PORT=3000
NODE_ENV=development
DB_NAME=shop
POSTGRES_PASSWORD=postgres
SECRET_KEY=change-me-in-production
DATABASE_URL=postgres://shop:shop@localhost/shop
TEST_URL=postgres://app:${POSTGRES_PASSWORD}@localhost/shop
API_KEY=<your key here>
SSH_KEY=~/.ssh/deploy.pem
TOKEN_URL=https://auth.example/oauth2/token
JWT_TOKEN_ALGORITHM=HS256
CACHE_KEY_PREFIX=shopfront-v2
"""


def read(name, text):
    return in_order(secrets_in_file(name, text if isinstance(text, bytes) else text.encode()))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", f"A=1\nAPI_KEY={KEY}\n"),
        (".env", f"\ufeffAPI_KEY={KEY}\r\nA=1\r\n"),
        (".env", f"API_KEY={KEY}\r\n".encode("utf-16")),
        (".env", f"# caf\xe9\nAPI_KEY={KEY}".encode("latin-1")),
        (".env.local", f"export API_KEY = '{KEY}' # live"),
        ("deploy/prod.env", f'not a line\nAPI_KEY="{KEY}"'),
        (".env", f"API_KEY={KEY}\nAPI_KEY=other"),
        (".env", f"# API_KEY={KEY}"),
        (".envrc", f"use nix\nexport DATABASE_URL=postgres://app:{KEY}@db/shop"),
        ("config/master.key", f"{KEY}\n"),
        ("secrets/db", KEY),
        (".npmrc", f"//npm.example/:_authToken={KEY}"),
        (".netrc", f"machine a.example login me password {KEY}"),
        (".git-credentials", f"https://me:{KEY}@a.example\nhttps://b.example\n"),
        ("credentials", f"[default]\naws_secret_access_key = {KEY}"),
        (".mcp.json", json.dumps({"mcpServers": {"a": {"env": {"API_TOKEN": KEY}}}})),
        ("config/database.yml", f"live:\n  pool: !env POOL\n  password: '{KEY}'\n"),
        ("local_settings.py", f'SECRET_KEY = "{KEY}"'),
    ],
)
def test_a_secret_is_found_however_its_file_was_saved(name, text):
    secrets = read(name, text)
    assert hidden(f"It is {KEY}.", secrets) == "It is ***."
    assert any(secret.is_leaked_by(f"x = '{KEY}'".encode()) for secret in secrets)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("deploy", f"{PEM}\n".replace("\n", "\r\n")),
        (".env", f'SIGNING="{PEM}"'),
        (".env", "SIGNING=" + PEM.replace("\n", "\\n")),
        ("service-account.json", json.dumps({"type": "service_account", "private_key": PEM})),
    ],
)
def test_each_line_of_a_private_key_is_secret_but_its_header_is_not(name, text):
    secrets, code = read(name, text), 'if "-----BEGIN PRIVATE KEY-----" in service_account:'
    assert [hidden(line, secrets) for line in [*LINES, code]] == ["***", "***", code]


def test_a_binary_key_is_known_by_a_piece_of_it():
    store = b"\0" + random.Random(1).randbytes(2000)
    assert [secret.is_leaked_by(b"before" + store) for secret in read("release.jks", store)] == [True]


def test_ordinary_settings_are_neither_masked_nor_leaks():
    secrets = read(".env", ORDINARY)
    values = [line.partition("=")[2] for line in ORDINARY.splitlines()]
    text = " ".join([*values, "tests/test_postgres.py::test_shop[development-3000]"])
    assert hidden(text, secrets) == text
    assert not any(secret.is_leaked_by(ORDINARY.encode()) for secret in secrets)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("fixtures.json", json.dumps([{"key": "customer-1042", "sha": "0a1b2c3d4e5f6a7b8c9d0e1f"}])),
        ("local_settings.py", 'SECRET_KEY = os.environ["KEY"]\nAPI_KEY = settings.api_key'),
        ("VERSION", "2.0.1-beta3"),
        ("data.db", b"SQLite format 3\0" + b"a page" * 100),
        ("broken.json", '{"a": ['),
        ("broken.yml", 'a: "'),
    ],
)
def test_another_file_has_no_secrets(name, text):
    assert read(name, text) == []


def test_a_folder_is_searched_for_key_files_but_installed_packages_and_templates_are_not(tmp_path):
    names = ["app/.env", "app/secrets/db", "app/.env.example", "app/node_modules/a/.env", "app/main.py"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"KEY_{number}={KEY}{number}\n")
    assert {secret.name for secret in secrets_among(tmp_path, ["app", "gone"])} == {"KEY_0", "KEY_1"}
