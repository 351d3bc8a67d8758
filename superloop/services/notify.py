"""Sends notices through Apprise. Each endpoint has a thread and an outbox, so a dead one holds up nothing."""

import logging
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from threading import Thread

import apprise

from superloop.engine.engine import Engine
from superloop.model.errors import BadInput, Problem
from superloop.model.notice import Notice, NoticeKind
from superloop.model.text import plain
from superloop.services.dashboard import Dashboard
from superloop.store.outbox import Outbox
from superloop.store.runs import only_readable

TITLES = {
    NoticeKind.COMPLETED: ("Run {} completed", apprise.NotifyType.SUCCESS),
    NoticeKind.FAILED: ("Run {} failed", apprise.NotifyType.FAILURE),
    NoticeKind.NEEDS_PERSON: ("Run {} needs you", apprise.NotifyType.WARNING),
    NoticeKind.AGENT_UNAVAILABLE: ("Agent {} is unavailable", apprise.NotifyType.WARNING),
    NoticeKind.BATCH_FINISHED: ("Batch {} has finished", apprise.NotifyType.INFO),
}

log = logging.getLogger(__name__)
logging.getLogger("apprise").disabled = True  # its lines quote the URL, which is a secret


def endpoint(url: str) -> apprise.Apprise:
    if not (service := apprise.Apprise()).add(url):
        raise BadInput(
            f"notify: Apprise cannot use the URL that starts with {url.partition('://')[0][:12]!r}."
        )
    return service


def start_sending(engine: Engine) -> None:
    for url in engine.config.notify:
        outbox = Outbox(engine.redis, url)
        outbox.open()
        Thread(target=_keep_sending, args=[engine, outbox, endpoint(url)], daemon=True).start()


def _keep_sending(engine: Engine, outbox: Outbox, service: apprise.Apprise) -> None:
    while True:
        try:
            if outbox.deliver_one(partial(_send, engine, service)):
                continue
        except Problem as error:
            log.warning("%s", error)
        time.sleep(engine.config.heartbeat)


def _send(engine: Engine, service: apprise.Apprise, notice: Notice) -> bool:
    if notice.kind not in engine.config.notify_on:
        return True
    (title, kind), body = TITLES[notice.kind], notice.text
    if notice.kind is NoticeKind.BATCH_FINISHED:
        with suppress(BadInput):  # it has been cleaned away since
            counts = Counter(
                run.status for run in only_readable(engine.runs.many(engine.batches.run_ids(notice.about)))
            )
            body = ", ".join(f"{count} {status}" for status, count in counts.items())
    if url := Dashboard(engine.home, engine.config).url:
        page = {NoticeKind.BATCH_FINISHED: f"batches/{notice.about}", NoticeKind.AGENT_UNAVAILABLE: ""}
        body += f"\n{url}/{page.get(notice.kind, f'runs/{notice.about}')}"
    title = plain(f"superloop: {title.format(notice.about)}")
    sent = service.notify(plain(body) or title, title, kind, body_format=apprise.NotifyFormat.TEXT)
    if not sent:
        log.warning("A notice was not taken, and will be sent again: %s", title)
    return bool(sent)
