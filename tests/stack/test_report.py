"""The HTML report, read as a browser would parse it."""

import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from html import unescape
from html.parser import HTMLParser

import pytest

from superloop.model.status import Status
from tests.harness import browser
from tests.harness.script import say

MARKUP = "<script>alert(1)</script><img src=x> {{ 7 * 7 }}"
HOSTILE = f"{MARKUP} \x1b[31mhttps://user:hunter2@localhost/app"
CODE = 'url = "https://me:pw@localhost/?key={API_KEY}"\nred = "\x1b[31m"  # \u202e\n'
SHOWN = ['+url = "https://me:pw@localhost/?key={API_KEY}"', '+red = "<U+001B>[31m"  # <U+202E>']


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sections, self._section = set(), {"": ""}, ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        assert "src" not in named
        assert named.get("href", "#").startswith("#")
        self.tags.add(tag)
        self._section = named.get("id", self._section)

    def handle_data(self, data):
        self.sections[self._section] = self.sections.get(self._section, "") + data


def report(node, *arguments, **how):
    return node.cli("report", "--output", "-", *arguments, **how).stdout


def text_of(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


def commands(html):
    return [*map(text_of, re.findall(r"<kbd>(.*?)</kbd>", html))]


def files(html):
    """Maps the heading of each file in the page's diffs to whether it is unfolded."""
    found = re.findall(r'(<details open><summary>|<summary>|<p>)(<span class="how.*)', html)
    return {text_of(heading): "open" in start for start, heading in found}


def on_terminal(node, *arguments):
    screen, terminal = pty.openpty()
    command, shown = [sys.executable, "-I", "-m", "superloop", *arguments], b""
    with subprocess.Popen(command, env=node.env, stdout=terminal), open(screen, "rb", buffering=0) as reader:
        os.close(terminal)
        with suppress(OSError):  # this is how a terminal ends
            while part := reader.read(4096):
                shown += part
    return shown.decode()


def test_a_night_is_sorted_by_what_it_needs_and_its_text_stays_text(node, repo, script):
    verdict = say({"score": 3, "issues": [HOSTILE], "suggestions": []})
    bumpy = f"""
        if attempt 1; then touch part; kill -9 $$; fi
        if attempt 2; then echo 'retry-after: 1' >&2; exit 75; fi
        echo '{MARKUP}' > done; echo '{HOSTILE}'
    """
    started = [
        node.start(repo, script(bumpy), goal=HOSTILE, name='"><b>', check="cat done"),
        node.start(repo, script(f"echo '{HOSTILE}' >&2; exit 1"), check="false"),
        node.start(repo, script("touch draft; echo Done", reviewer=verdict), workflow="review", iterations=1),
    ]
    ready, blocked, failed = map(node.settled, started)
    html = report(node, ready.id, blocked.id, failed.id)
    page = Page(html)

    assert [*page.sections][1:6] == ["decide", "failed", "ready", "timeline", "runs"]
    assert f"superloop continue {blocked.id}" in page.sections["decide"]
    assert f"superloop retry {failed.id}" in page.sections["failed"]
    assert f"superloop merge {ready.id}" in page.sections["ready"]
    assert "checked: a check of yours failed" in page.sections[ready.id]
    assert f"+{MARKUP}" in page.sections[ready.id]
    assert f"3/10none{MARKUP}" in page.sections[failed.id]
    for mark in ("strike", "interruption", "wait"):
        assert f'title="work: {mark}, ' in html
    assert not page.tags & {"script", "img"}
    assert "hunter2" not in html
    assert "The stack is down" not in html
    assert "\x1b" not in html


def test_another_node_shows_the_diff_or_says_why_not(node, repo, script, tmp_path):
    run = node.run(f"file://{repo}", script("seq 100000 > done"), check="test -f done")
    assert run.status is Status.COMPLETED
    other = {"SUPERLOOP_HOME": str(tmp_path / "other"), "SUPERLOOP_REDIS_URL": node.home.redis_url}

    repo.git("merge", run.work.branch)
    page = Page(report(node, run.id, env=other))
    assert "ready" not in page.sections
    assert "merged" in page.sections["runs"]
    assert "+100000 " in page.sections["runs"]
    assert "+1+2+3" in page.sections[run.id]
    assert "The rest is left out" in page.sections[run.id]

    shutil.rmtree(repo)
    html = report(node, run.id, "--since", "1h", env=other)
    assert "The diff cannot be shown. The target cannot be fetched" in html

    written = node.cli("report", run.id, "--since", "0s", cwd=tmp_path).stdout.strip()
    assert written == str(tmp_path / "superloop-report.html")
    assert "0 runs" in (tmp_path / "superloop-report.html").read_text()


def test_the_page_and_the_terminal_show_the_real_code_and_a_pipe_gets_a_patch(idle, repo, script, tmp_path):
    (tmp_path / "code").write_text(CODE)
    run = idle.complete(repo, script(f"cp {tmp_path}/code 文档.py"), check="test -f 文档.py")
    for shown in text_of(report(idle)), on_terminal(idle, "diff", run.id):
        assert all(line in shown for line in [*SHOWN, "文档.py"])
        assert not {"\x1b", "\u202e"} & set(shown)
    assert "文档.py" in on_terminal(idle, "diff", run.id, "--stat")

    (tmp_path / "patch").write_text(idle.cli("diff", run.id).stdout)
    repo.git("apply", tmp_path / "patch")
    assert (repo.path / "文档.py").read_text() == CODE


def test_a_guarded_change_is_decided_on_its_real_code(idle, repo, script, tmp_path):
    repo.commit({"test_it.sh": "false\n"})
    (tmp_path / "code").write_text(f"exit 0\n{CODE}")
    run = idle.complete(repo, script(f"cp {tmp_path}/code test_it.sh"), check="sh test_it.sh")
    assert run.reason == "guarded_files"
    assert "".join(SHOWN) in Page(report(idle)).sections["decide"]


def test_every_file_is_listed_and_generated_ones_are_folded_last(idle, repo, script):
    attributes = "api/* linguist-generated\nours.lock -linguist-generated\n"
    repo.commit({".gitattributes": attributes, "gone": "Bye\n", "old name": "Same\n", "link": "Text\n"})
    agent = script(r"""
        mkdir api; echo 1 > api/client.py; echo 1 > ours.lock; echo 1 > z.py; echo More >> README
        seq 100000 > package-lock.json; seq 1000 | tr -d '\n' > bundle.js; printf '\0' > image
        rm gone; mv 'old name' 'new name'; ln -sf README link; touch "$(printf 'a\nb\377')"
        echo 'z.py linguist-generated' >> .gitattributes
    """)
    idle.complete(repo, agent, check="test -f z.py")
    assert [*files(report(idle)).items()] == [
        ("changed .gitattributes +1 \u22120", True),
        ("changed README +1 \u22120", True),
        ("added a<U+000A>b<0xFF>", False),
        ("deleted gone +0 \u22121", True),
        ("added image binary", False),
        ("changed link link +1 \u22121", True),
        ("renamed old name → new name", False),
        ("added ours.lock +1 \u22120", True),
        ("added z.py +1 \u22120", True),
        ("added api/client.py generated +1 \u22120", False),
        ("added bundle.js generated +1 \u22120 cut short", False),
        ("added package-lock.json generated +100000 \u22120 cut short", False),
    ]


def test_the_page_stays_small_however_many_files_a_run_writes(idle, repo, script):
    agent = script("""touch done; seq 5100 | awk '{ for (n = 0; n < 20; n++) print n > $1; close($1) }'""")
    run = idle.complete(repo, agent, check="test -f done")
    html = report(idle)
    assert len(html) < 2_000_000
    assert "And 101 more files" in html
    assert any(command.endswith(f"diff {run.id} --stat") for command in commands(html))


def test_the_targets_password_is_masked_wherever_an_agent_copies_it(idle, repo, script, tmp_path):
    url = "https://me:hunter2%21@localhost/app"
    (idle.folder / ".gitconfig").write_text(f'[url "file://{repo}"]\ninsteadOf = {url}\n')
    repo.commit({"deploy.sh": f"{url} hunter2!"})  # or the work would be refused
    agent = script(f"echo '{url} hunter2!' > done; touch 'hunter2!'; cat done")
    assert idle.complete(url, agent, check="cat done").status is Status.COMPLETED
    html = report(idle)
    assert "+https://me:***@localhost/app ***" in html
    assert "hunter2" not in html


@pytest.mark.parametrize("typed", ["./my run", None])
def test_a_command_works_as_pasted_into_another_shell_and_folder(idle, repo, script, tmp_path, typed):
    run = idle.complete(repo, script("echo Hello > done"), check="test -f done")
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    (tools / "redis-server").symlink_to(shutil.which("redis-server"))
    shutil.copy(shutil.which("superloop"), tmp_path / "my run")
    variables = {"PATH": str(tools)} | ({"SUPERLOOP_LAUNCHER": typed} if typed else {})
    html = report(idle, cwd=tmp_path, env=variables)

    [command] = [command for command in commands(html) if command.endswith(f" diff {run.id}")]
    shell = {"PATH": str(tools), "HOME": str(idle.folder)}
    assert "+Hello" in subprocess.check_output(command, shell=True, cwd=repo, env=shell, text=True)


def test_with_the_stack_down_the_page_says_that_nothing_is_working(idle, repo, script):
    run = idle.start(repo, script("touch done"), check="test -f done")
    html = report(idle)
    assert "The stack is down, so nothing is working on the unfinished runs." in html
    assert commands(html)[0].endswith("superloop up")
    assert "PENDING, no worker" in Page(html).sections["stalled"]
    assert "still going" not in html

    idle.work_off(run)
    assert "The stack is down" not in report(idle)


def test_nothing_is_cut_off_or_squeezed_on_a_phone_or_a_desktop(idle, repo, script, tmp_path):
    browser.require()
    word = "a_very_long_name" * 10
    long = f"{word} {'and some more words ' * 35}"
    verdict = say({"score": 3, "issues": [long], "suggestions": []})
    agent = script(f"echo {long} $n > {word}; echo Done", reviewer=verdict)
    idle.complete(repo, agent, goal=long, workflow="review", iterations=2)
    idle.complete(repo, script(f"echo {long} >&2; exit 1"), check=f"false {word}")
    html = report(idle)
    for width in 390, 1280:
        layout = browser.layout(html, width, tmp_path)
        assert (layout["width"], layout["cut_off"]) == (width, [])
        assert 0 < layout["tallest_row"] < 800
