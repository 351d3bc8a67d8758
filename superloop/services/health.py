"""Checks that a service of this node does its work. A hung worker keeps its pid, so a pid proves nothing."""

import urllib.request

from superloop.engine.engine import Engine
from superloop.model.errors import BadInput, Problem
from superloop.services.dashboard import Dashboard
from superloop.services.state import SERVICES, StackFiles, basic_authorization


def require_healthy(engine: Engine, service: str) -> None:
    if service not in SERVICES:
        raise BadInput(f"There is no service {service!r}. Choose from: {', '.join(SERVICES)}.")
    if service == "flower":
        files = StackFiles(engine.home)
        flower, login = files.flower(), basic_authorization(files.flower_login())
        _ask("Flower", flower.url if flower else None, Authorization=login)
        return
    if service == "web":
        _ask("The dashboard", Dashboard(engine.home, engine.config).own_url)
        return
    heard = {alive.service for alive in engine.scanner.alive() if alive.node == engine.home.node}
    if {"beat": "watchdog"}.get(service, service) not in heard:
        raise Problem(f"No {service} of this node has been heard from in {engine.config.lease:g} s.")


def _ask(title: str, url: str | None, **headers: str) -> None:
    if url is None:
        raise Problem(f"{title} has not started on this node.")
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(urllib.request.Request(f"{url}/healthcheck", headers=headers), timeout=5).close()
    except OSError as error:
        raise Problem(f"{title} does not answer at {url}: {error}") from None
