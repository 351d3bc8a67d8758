"""Checks a page of the current folder in a real browser. It needs no Redis."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from superloop.browser import chromium, evidence, server, steps
from superloop.model.page import Visit

STEPS = f"Actions: {steps.usage(steps.ACTIONS)}. Assertions: {steps.usage(steps.ASSERTIONS)}."


def browse(
    url: str,
    words: Sequence[str],
    *,
    serve: str | None,
    allowed: Sequence[str],
    seconds: float,
    screenshot: Path | None,
) -> Visit:
    """Serves the folder and visits the page. In a run's check, the run judges which errors are new."""
    parsed, env = steps.parse(words), {**os.environ}
    browser, kept_in = chromium.locate(), env.pop(evidence.VARIABLE, None)
    from superloop.browser.visit import visit  # it imports Playwright, which has only now been found

    with tempfile.TemporaryDirectory() as scratch, server.serving(serve, url, env) as served:
        file = evidence.new_screenshot(Path(kept_in or scratch))
        seen = visit(browser, served, parsed, [*filter(None, allowed)], seconds, file)
        if screenshot and seen.screenshot:
            screenshot.write_bytes(file.read_bytes())
    if kept_in:
        evidence.store(seen, file)
        return seen
    return seen.compared_with([])
