"""An agent that prints its own secrets shows them to nobody."""

import json
import re

from tests.harness.script import say
from tests.harness.waiting import until

SECRETS = re.compile(r"hunter2|Tr0ub4dor|db\.example")


def test_what_a_named_agent_prints_of_its_env_is_masked_everywhere(node, repo, script, tmp_path):
    halves = [say({"type": "message", "role": "assistant", "content": half}) for half in ("hunt", "er2")]
    agent = script(f"""
        echo "In $STAGE, $DB_PASSWORD opens $DATABASE_URL as Tr0ub4dor" >&2
        superloop state checkpoint --summary "Used $DB_PASSWORD" >&2
        attempt 1 || touch done
        attempt 1 && {{ echo "Refused: $DB_PASSWORD $DATABASE_URL" >&2; exit 1; }}
        {"; ".join(halves)}; {say({"type": "result", "status": "success"})}
    """)
    node.configure(f"""
        [agents.leaky]
        kind = "gemini"
        command = "{agent}"
        [agents.leaky.env]
        STAGE = "production"
        DB_PASSWORD = "hunter2"
        DATABASE_URL = "postgres://app:Tr0ub4dor@db.example/shop"
    """)
    run = node.run(repo, named="leaky", check="test -f done")
    assert (run.status, run.result.last_words) == ("COMPLETED", "***")
    assert "In production, *** opens *** as ***" in node.log(run)
    assert "hunt" not in node.log(run) + node.journal(run)["work"].attempts[-1].last_action

    def jobs():
        shown = json.dumps([job for job in node.flower("/api/tasks").values() if run.id in str(job["args"])])
        return "Refused: " in shown and shown

    node.cli("report", run.id, "--output", tmp_path / "report.html")
    folder = [file for file in run.placement.run_dir.rglob("*") if file.is_file()]
    shown = [
        until(jobs),
        node.log(run),
        node.cli("status", run.id).stdout,
        json.dumps(node.status(run)),
        run.model_dump_json(),  # notices are made of this
        repo.git("log", run.work.branch),
        *(step.model_dump_json() for step in node.journal(run).values()),
        *(file.read_text() for file in [tmp_path / "report.html", *folder]),
    ]
    assert SECRETS.findall("\n".join(shown)) == []
