"""What is read from a tracker, what is posted there, and which forge a URL and a token belong to."""

import pytest

from superloop.config import forges
from superloop.config.home import Home
from superloop.config.load import node_config
from superloop.forges.github import GitHub
from superloop.model.asking import question_of
from superloop.model.errors import BadInput
from superloop.model.forge import Check
from superloop.model.tracker_text import closing_nothing
from superloop.tracking.causes import ci_of
from superloop.tracking.issues import chosen
from superloop.tracking.reading import as_seen, is_addressed
from superloop.workspace import credentials

OURS = '[forges.ours]\nKind = "Forgejo"\nurl = "HTTPS://Git.example/code/api/v1/"\ntoken-env = "OURS"\n'
OURS += '[forges.work]\nkind = "github"\nurl = "https://work.example"\n'


@pytest.fixture
def config(tmp_path, monkeypatch):
    """`gh` is a script of the test's, which has a login for each host."""
    (tmp_path / "gh").write_text('#!/bin/sh\necho "${GH_TOKEN:-login-$4}"\n')
    (tmp_path / "gh").chmod(0o755)
    for name, value in {
        "PATH": tmp_path,
        "SUPERLOOP_HOME": tmp_path,
        "GITHUB_TOKEN": "",
        "GH_TOKEN": "",
        "OURS": "ours",
    }.items():
        monkeypatch.setenv(name, str(value))
    forges._login_of_gh.cache_clear()

    def read(text=OURS):
        (tmp_path / "config.toml").write_text(text)
        return node_config(Home(tmp_path))

    yield read
    forges._login_of_gh.cache_clear()


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/a/b.c",
        "https://me:word@GitHub.com/a/b.c.git/",
        "git@github.com:a/b.c.git",
        "ssh://git@github.com:22/a/b.c",
    ],
)
def test_github_needs_no_config_however_its_url_is_written(config, url):
    assert forges.repository_at(config(""), url).clone_url == "https://github.com/a/b.c.git"


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com.other.example/a/b",
        "https://github.com@other.example/a/b",
        "http://github.com/a/b",
        "https://github.com/../b",
        "/a/b",
    ],
)
def test_a_url_of_another_host_is_no_forges_and_gets_no_token(config, url):
    with pytest.raises(BadInput, match=r"forges\.NAME"):
        forges.repository_at(config(), url)
    assert bool(credentials.for_transfer(["push", url])) == url.startswith("https://github.com/")


def test_each_forge_has_its_own_token_and_its_own_api(config, monkeypatch):
    def tokens():
        return {site.url: site.token() for site in forges.sites(config())}

    assert tokens()["https://github.com"] == "login-github.com"
    forges._login_of_gh.cache_clear()
    monkeypatch.setenv("GH_TOKEN", "second")
    assert tokens() == {
        "https://github.com": "second",
        "https://git.example/code": "ours",
        "https://work.example": "login-work.example",
    }
    monkeypatch.setenv("GITHUB_TOKEN", "first")
    assert tokens()["https://github.com"] == "first"
    assert [*map(GitHub.api_of, ["https://github.com", "https://work.example"])] == [
        "https://api.github.com",
        "https://work.example/api/v3",
    ]


def test_a_token_in_place_of_its_variable_is_refused_and_not_shown(config):
    with pytest.raises(BadInput, match="not the token itself") as refused:
        config(OURS.replace('"OURS"', '"ghp_abc"'))
    assert "ghp_abc" not in str(refused.value)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("A<!-- b\nc -->D", "AD"),
        ("A\n\n<!-- never closed\nb", "A"),
        ("A<!\u200b-- b -->", "A"),
        ("A\U000e0062\u202e", "A"),
        ("A\n\n[//]: # (b)\n<?b ?>", "A"),
        ("```html\n<!-- shown -->\n```\n<!-- b -->", "```html\n<!-- shown -->\n```"),
        ("<!--\n```\nb\n```\n-->A", "A"),
        ("<div>\n```\n<!-- b -->\n```\n</div>", "<div>\n```\n\n```\n</div>"),
        ("\u200b```\n<!-- b -->\n\u200b```", "```\n\n```"),
        ('A\n\n[x]: https://example.com "b"\n[x]: /again "c"', "A"),
        ("````sh and b\nls\n````", "````sh\nls\n````"),
        ("A\U000e0101\u3164", "A"),
    ],
)
def test_what_a_reader_did_not_see_is_left_out(text, seen):
    assert as_seen(text) == seen


@pytest.mark.parametrize(
    "text", ["fixes #1", "Closed: a/b#2", "RESOLVES GH-3", "fix https://h/a/b/issues/4", "closes \\#5"]
)
def test_a_closing_word_is_parted_from_its_issue(text):
    assert " issue " in closing_nothing(text)
    assert closing_nothing("Fix the #define, see #1") == "Fix the #define, see #1"


def test_a_comment_is_addressed_only_at_the_start_of_a_line():
    assert all(map(is_addressed, ["/superloop do", "Thanks.\n@Superloop do"]))
    assert not any(
        map(
            is_addressed,
            [
                "superloop did well",
                "Use /superloop",
                "> /superloop do",
                "/superloops",
                "superloop, thanks",
                "```\n/superloop\n```",
            ],
        )
    )


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("2", ("2", None)),
        ("/superloop 1.", ("1", None)),
        ("2, but keep tabs", ("2", "but keep tabs")),
        ("2 of them are wrong", ("3", "2 of them are wrong")),
        ("1.5 times as many", ("3", "1.5 times as many")),
    ],
)
def test_a_reply_is_a_choice_or_the_persons_own_words(reply, answer):
    assert chosen(question_of("Which?", ["Left", "Right"]), reply) == answer


def test_a_job_that_was_cancelled_neither_hides_a_failure_nor_passes():
    cancelled, failed, passed = (Check("job", state) for state in ("stopped", "failed", "passed"))
    assert [ci_of([cancelled, other], age=1000) for other in (failed, passed)] == ["failed", "pending"]
