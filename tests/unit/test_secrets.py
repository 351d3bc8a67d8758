"""Which values of variables are secrets, and where they are masked."""

import json
from base64 import b64encode
from urllib.parse import quote

import pytest

from superloop.model.secrets import hidden, secrets_in
from superloop.process.command import Transcript

KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBg/kqhkiG9w0\n-----END KEY-----"


def shown(name, value, text):
    return hidden(text, secrets_in({name: value}))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "hunter2"),
        ("DB_PASSWORD", "test"),
        ("DB_PASSWORD", "x"),
        ("SMTP_PASS", "12345"),
        ("MYSQL_PWD", 'a"b\\cé'),
        ("SIGNING_KEY", KEY),
        ("SLACK_WEBHOOK_URL", "https://hooks.example/in/abc"),
        ("DATABASE_URL", "postgres://app:p/w@db.example/shop"),
        ("CONNECTION", "Server=db;Password=sesame"),
        ("STRIPE", "sk_live_4eC39HqLyjWDarjtT1zdp7dc"),
    ],
)
def test_a_secret_is_masked_however_its_variable_is_printed(name, value):
    assert shown(name, value, f"{name}={value}\n{value}\n") == f"{name}=***\n***\n"
    for ascii_only in (True, False):
        printed = json.dumps({name: value, "output": f"A=1\n{name}={value}\n"}, ensure_ascii=ascii_only)
        assert json.loads(shown(name, value, printed)) == {name: "***", "output": f"A=1\n{name}=***\n"}


@pytest.mark.parametrize(
    ("name", "value", "printed", "masked"),
    [
        ("DB_PASSWORD", "hunter2", r'"Using hunter2, so:\nhunter2"', r'"Using ***, so:\n***"'),
        ("DB_PASSWORD", "xKqT", "\x1b[1mxKqT\x1b[0m", "\x1b[1m***\x1b[0m"),
        ("DB_PASS", "sesame", "The password is sesame.", "The password is ***."),
        ("DATABASE_URL", "postgres://app:p%40ss1@db/shop", "p@ss1 was refused", "*** was refused"),
        ("EXTRA_HEADERS", "Authorization: Bearer abc.def.1", "Sent abc.def.1", "Sent ***"),
        ("SIGNING_KEY", KEY, KEY.splitlines()[1], "***"),
    ],
)
def test_a_secret_or_a_part_of_one_is_masked_without_its_name(name, value, printed, masked):
    assert shown(name, value, printed) == masked


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("NODE_ENV", "production", "NODE_ENV=production"),
        ("MODEL", "anthropic/claude-sonnet-4-5-20250929", "anthropic/claude-sonnet-4-5-20250929"),
        ("API_BASE", "http://localhost:8000/v1", "http://localhost:8000/v1"),
        ("PWD", "/srv/project", "/srv/project"),
        ("CACHE", "/var/0a1b2c3d4e5f6a7b8c9d0e1f", "/var/0a1b2c3d4e5f6a7b8c9d0e1f"),
        ("MAX_TOKENS", "64000", "MAX_TOKENS=64000"),
        ("SKIP_AUTH", "true", '{"SKIP_AUTH": true}'),
        ("API_KEY", "", "API_KEY=\n\n"),
        ("DB_PASSWORD", "test", 'test adds ... ok\n{"checks": ["test -f done"]}'),
        ("DB_PASSWORD", "1200", '{"input_tokens": 1200}'),
        ("CREDENTIALS", '{\n  "a": {\n  },\n}', '{"b": {\n  },\n"c": 1}'),
        ("DB_PASSWORD", "abc1", "commit 9abc1f2"),
        ("DATABASE_URL", "postgres://postgres:postgres@db/shop", "pytest tests/postgres"),
    ],
)
def test_ordinary_text_is_left_as_it_is(name, value, text):
    assert shown(name, value, text) == text


def test_a_secret_that_holds_another_is_masked_whole():
    assert (
        hidden("abcdefgh-and-more", secrets_in({"A_KEY": "abcdefgh", "B_KEY": "abcdefgh-and-more"})) == "***"
    )


@pytest.mark.parametrize(
    "spelled",
    [
        lambda key: quote(key, safe=""),
        lambda key: b64encode(f"me:{key}".encode()).decode(),
        lambda key: b64encode(f"user:{key}".encode()).decode(),
        lambda key: b64encode(f"u:{key}".encode()).decode(),
        lambda key: f"\x1b[31m{key[:5]}\x1b[0m{key[5:]}",
    ],
)
def test_a_secret_is_masked_when_it_is_encoded_or_highlighted(spelled):
    key = "dummy/4eC39Hq+LyjWDarjtT1z"
    left = shown("API_KEY", key, spelled(key))
    assert "***" in left
    assert len(left) <= len("dXNlcjpk***abc=")


def test_a_password_that_is_a_word_is_masked_in_prose_but_not_in_a_tests_id():
    test_id = "tests/swordfish/test_swordfish.py::test_fish[swordfish]"
    assert shown("DB_PASSWORD", "swordfish", f"Used swordfish. {test_id}") == f"Used ***. {test_id}"


@pytest.mark.parametrize(
    ("value", "content", "is_leak"),
    [
        ("dummy-4eC39HqL", b"\0\xffxdummy-4eC39HqLx", True),
        ("hunter2", b"connect('hunter2')", True),
        ("hunter2", b"sha512-Xhunter2Y", False),
        ("x7Kq", b"+x7Kq/", False),
        ("x7Kq", b"DB_PASSWORD: x7Kq", True),
        ("swordfish", b"fish = ['swordfish']", False),
        ("swordfish", b"DB_PASSWORD=swordfish", True),
        ("postgres", b"DB_PASSWORD=postgres", False),
        ("shop", b"DB_PASSWORD=shop", False),
    ],
)
def test_a_file_leaks_a_secret_only_if_that_is_no_coincidence(value, content, is_leak):
    assert any(each.is_leaked_by(content) for each in secrets_in({"DB_PASSWORD": value})) == is_leak


def test_the_end_of_a_long_output_shows_no_part_of_a_secret_that_it_cuts(tmp_path):
    transcript = Transcript(tmp_path, secrets_in({"API_KEY": "dummy-4eC39HqL"}))
    transcript.stdout.write_text("long " * 50 + "dummy-4eC39HqL end")
    assert [transcript.tail(transcript.stdout, size) for size in (3, 10, 20)] == [
        "end",
        "*** end",
        "g *** end",
    ]
