"""The baseline: a plain Celery task that starts an agent and commits its work."""

import os
import subprocess

from celery import Celery

from tests.harness.repo import GIT_ENV

app = Celery("bare", broker=os.environ.get("BARE_BROKER"))
app.conf.task_ignore_result = True


@app.task(name="call")
def call(agent, folder):
    subprocess.run([agent], cwd=folder, input=b"Work.", capture_output=True, check=True)
    for words in (["add", "--all"], ["commit", "--quiet", "--message=Work"]):
        subprocess.run(["git", *words], cwd=folder, env=GIT_ENV, check=True)
