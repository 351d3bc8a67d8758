"""What the report makes of code, commands and passwords, and how it shares its room."""

import pytest

from superloop.model.text import visible
from superloop.reports.html.generated import looks_generated
from superloop.reports.html.markup import Filters
from superloop.reports.html.passwords import Passwords
from superloop.reports.html.patch import File, fitted

FILTERS = Filters("/clone/run", Passwords([]))


def file(path, count=1, line="+some code", **more):
    return File(path, "added", lines=(line,) * count, **more)


@pytest.mark.parametrize(
    "hidden", "\0\r\x1b\x7f\x9b\xa0\xad\u200b\u2028\u202e\u2066\u3164\ufe0f\ufeff\U000e0041", ids=ascii
)
def test_a_hidden_character_is_named(hidden):
    assert visible(f"a{hidden}b") == f"a<U+{ord(hidden):04X}>b"


def test_code_that_can_be_seen_is_left_alone():
    code = "\tcafé = '文档 שלום 🙂'  # https://me:pw@localhost/?key={KEY}\n"
    assert visible(code) == code


def test_a_mark_cannot_be_forged():
    assert FILTERS.code("<mark>\u202e") == "&lt;mark&gt;<mark>&lt;U+202E&gt;</mark>"


@pytest.mark.parametrize(
    "path", ["web/yarn.lock", "pnpm-lock.yaml", "go.sum", "a.min.css", "a.js.map", "docs/notes/log.md"]
)
def test_generated_files_are_known_by_name(path):
    assert looks_generated(file(path), ["docs/notes"])


@pytest.mark.parametrize("path", ["lock.py", "admin.js", "world.map", "block.json", "docs/notes.md"])
def test_a_similar_name_is_not_taken_for_generated(path):
    assert not looks_generated(file(path), ["docs/notes"])


def test_neither_a_generated_nor_a_large_file_takes_the_room_of_the_others():
    lock, small = file("a.lock", 9000, generated=True), file("z.py", 50)
    with_lock = fitted([lock, file("b.py", 9000), small], 50_000)
    assert with_lock[:2] == fitted([file("b.py", 9000), small], 50_000)
    assert [(each.path, each.cut) for each in with_lock] == [
        ("b.py", True),
        ("z.py", False),
        ("a.lock", True),
    ]


@pytest.mark.parametrize(
    "line", ["+", "+" + "<" * 9000, "+" + "\u202e" * 100], ids=["short", "long", "hidden"]
)
def test_the_room_counts_what_a_line_becomes_in_the_page(line):
    shown = fitted([file(str(number), 100, line) for number in range(100)], 50_000)
    lines = [f'<span class="added">{FILTERS.code(line)}</span>' for each in shown for line in each.lines]
    assert len(shown) == 100
    assert 25_000 < len("".join(lines)) <= 50_000


@pytest.mark.parametrize(
    ("url", "code", "shown"),
    [
        ("https://me:s3cr%40t@host/app", "s3cr@t s3cr%40t", "*** ***"),
        ("https://me:pw@host/app", "https://me:pw@host pwd", "https://***@host pwd"),
        (f"https://{'t' * 20}@host/app", "t" * 20, "***"),
        ("https://host/app?token=abcdef", "abcdef ?token={TOKEN}", "*** ?token={TOKEN}"),
        ("ssh://deploy@host:22/app", "deploy@host", "deploy@host"),
    ],
)
def test_only_the_targets_own_secrets_are_masked_in_code(url, code, shown):
    assert Passwords([url]).masked(code) == shown


def test_a_blank_is_marked_and_a_quoted_name_is_not():
    assert FILTERS.command("continue 1 --may-edit 'of<T>' --note <TEXT>") == (
        "<kbd>/clone/run continue 1 --may-edit &#39;of&lt;T&gt;&#39; --note "
        '<var title="Fill this in">&lt;TEXT&gt;</var></kbd>'
    )


@pytest.mark.parametrize("blank", ["N", "<N>"])
def test_a_command_in_a_sentence_is_ready_to_paste(blank):
    shown = FILTERS.sentences(f"Spent. `superloop continue --batch 12 --max-calls {blank}` raises it.")
    assert shown == f"Spent. {FILTERS.command('continue --batch 12 --max-calls <N>')} raises it."


@pytest.mark.parametrize("quoted", ["`superloop up; rm x`", "`superloop up $(id)`", "`superloop <b>`"])
def test_shell_code_or_markup_in_a_sentence_stays_text(quoted):
    assert "<" not in FILTERS.sentences(quoted)
