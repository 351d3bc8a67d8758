"""The HTML report, read as a browser would parse it."""

import shutil
from html.parser import HTMLParser

from superloop.model.status import Status
from tests.harness.script import say

MARKUP = "<script>alert(1)</script><img src=x> {{ 7 * 7 }}"
HOSTILE = f"{MARKUP} \x1b[31mhttps://user:hunter2@localhost/app"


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


def test_a_night_is_sorted_by_what_it_needs_and_its_text_stays_text(node, repo, script):
    verdict = say({"score": 3, "issues": [HOSTILE], "suggestions": []})
    bumpy = f"""
        if attempt 1; then touch part; kill -9 $$; fi
        if attempt 2; then echo 'retry-after: 1' >&2; exit 75; fi
        echo '{HOSTILE}' > done; cat done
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
