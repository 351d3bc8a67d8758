"""A scripted agent: a shell program that keeps its own record of every call."""

import json
import secrets
import shlex
from dataclasses import dataclass
from textwrap import dedent

from tests.harness.waiting import until

PRELUDE = """\
#!/bin/sh
here={folder}
n=1; until test ! -e "$here/calls/$n" && mkdir "$here/calls/$n" 2>/dev/null; do n=$((n + 1)); done
cat > "$here/calls/$n/prompt"
env > "$here/calls/$n/env"
echo "$$ $SUPERLOOP_RUN $SUPERLOOP_STEP $SUPERLOOP_ROLE $SUPERLOOP_ATTEMPT $*" > "$here/calls/$n/draft"
mv "$here/calls/$n/draft" "$here/calls/$n/who"
prompt="$here/calls/$n/prompt"
mark() {{ : > "$here/marks/$1"; }}
marked() {{ test -e "$here/marks/$1"; }}
await() {{ until marked "$1"; do sleep 0.1; done; }}
hang() {{ mark hanging; sleep 600; }}
attempt() {{ test "$SUPERLOOP_ATTEMPT" = "$1"; }}
role() {{ test "$SUPERLOOP_ROLE" = "$1"; }}
step() {{ case "$SUPERLOOP_STEP" in $1) true;; *) false;; esac; }}
"""


@dataclass(frozen=True)
class Called:
    pid: int
    run: str
    step: str
    role: str
    attempt: int
    arguments: list[str]
    prompt: str
    env: str


def say(value):
    """Shell that prints a value as one line of JSON."""
    return f"printf '%s\\n' {shlex.quote(json.dumps(value))}"


class Script:
    """`body` is shell, with the functions of PRELUDE. Each keyword is the body for one role."""

    def __init__(self, parent, body="", name=None, **roles):
        self.name = name or f"agent-{secrets.token_hex(4)}"
        self.folder = parent / f"script-{secrets.token_hex(4)}"
        for part in ("calls", "marks"):
            (self.folder / part).mkdir(parents=True)
        self.path = self.folder / self.name
        by_role = (f"if role {r.replace('_', '-')}; then\n{dedent(b)}\nexit\nfi\n" for r, b in roles.items())
        self.path.write_text(PRELUDE.format(folder=self.folder) + "".join(by_role) + dedent(body) + "\n")
        self.path.chmod(0o755)

    def __str__(self):
        return str(self.path)

    def calls(self, role=None):
        found = []
        for who in sorted(self.folder.glob("calls/*/who"), key=lambda file: int(file.parent.name)):
            pid, run, step, its_role, attempt, *arguments = who.read_text().split()
            texts = ((who.parent / name).read_text() for name in ("prompt", "env"))
            found.append(Called(int(pid), run, step, its_role, int(attempt), arguments, *texts))
        return [call for call in found if role in (None, call.role)]

    def mark(self, name):
        (self.folder / "marks" / name).touch()

    def marked(self, name):
        return (self.folder / "marks" / name).exists()

    def reached(self, name="hanging"):
        until(lambda: self.marked(name), f"the agent to reach {name!r}")
