"""Opens a page in Chromium, carries out the steps, and notes every error that the page meets."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

from playwright.sync_api import ConsoleMessage, Error, Page, Request, Response, expect, sync_playwright

from superloop.browser.chromium import NoBrowser
from superloop.browser.steps import Step
from superloop.model.page import PageStep, Visit
from superloop.model.text import one_line

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
LOAD_MS, SETTLE_MS = 60_000, 300
MOST_ERRORS, ERROR_CHARACTERS = 200, 300


class Errors:
    """Collects a page's errors, without the server's address, whose port differs in every run."""

    def __init__(self, page: Page, origin: str, allowed: Sequence[str]) -> None:
        self.found: list[str] = []
        self._origin, self._allowed = origin, allowed
        page.context.on("console", self._on_console)
        page.context.on("weberror", lambda met: self._add(f"uncaught: {met.error.name}: {met.error.message}"))
        page.context.on("requestfailed", self._on_failure)
        page.context.on("response", self._on_response)

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type in ("error", "assert") and not message.text.startswith("Failed to load resource"):
            self._add(f"console: {message.text}")

    def _on_failure(self, request: Request) -> None:
        if request.failure != "net::ERR_ABORTED":  # leaving a page cancels its requests
            self._add(f"network: {request.method} {request.url} {request.failure}")

    def _on_response(self, response: Response) -> None:
        if response.status >= 400:
            self._add(f"network: {response.request.method} {response.url} {response.status}")

    def _add(self, text: str) -> None:
        error = one_line(text.replace(self._origin, "/"), ERROR_CHARACTERS)
        if error not in self.found and not any(each in error for each in self._allowed):
            self.found = [*self.found, error][:MOST_ERRORS]


def visit(
    browser: str, url: str, steps: Sequence[Step], allowed: Sequence[str], seconds: float, screenshot: Path
) -> Visit:
    origin, done = urljoin(url, "/"), []
    path = url.replace(origin, "/")
    with sync_playwright() as playwright:
        try:
            page = playwright.chromium.launch(executable_path=browser, args=FLAGS).new_page()
        except Error as error:
            raise NoBrowser(f"{browser} does not start: {one_line(error.message, 1000)}") from None
        errors = Errors(page, origin, allowed)
        page.on("dialog", lambda dialog: dialog.accept())
        page.set_default_timeout(seconds * 1000)
        expect.set_options(timeout=seconds * 1000)
        for step in [Step("goto", (path,)), *steps]:
            done.append(PageStep(step=str(step), fault=_fault(page, origin, step, errors)))
            if done[-1].fault:
                break
        with suppress(Error):  # the page may have crashed
            page.wait_for_timeout(SETTLE_MS)
            page.screenshot(path=screenshot, full_page=True, timeout=LOAD_MS)
    taken = str(screenshot) if screenshot.exists() else ""
    return Visit(url=path, steps=done, errors=errors.found, screenshot=taken)


def _fault(page: Page, origin: str, step: Step, errors: Errors) -> str | None:
    try:
        _perform(page, origin, step, errors)
    except (AssertionError, Error) as error:
        said = re.split(r"Call log:|Aria snapshot:", str(error))[0]
        said = re.sub(r"Actual value: None\s+Error: element\(s\) not found", "but none is on show.", said)
        return one_line(said.replace(origin, "/"), 600)
    return None


def _perform(page: Page, origin: str, step: Step, errors: Errors) -> None:
    match (step.verb, *step.arguments):
        case "goto", path:
            response = page.goto(origin + path.lstrip("/"), timeout=LOAD_MS)
            if response and not response.ok:
                raise AssertionError(f"The server answered {response.status}.")
        case "click", selector:
            page.locator(selector).click()
        case "fill", selector, text:
            page.locator(selector).fill(text)
        case "select", selector, option:
            page.locator(selector).select_option(option)
        case "press", selector, key:
            page.locator(selector).press(key)
        case "text", selector, text:
            expect(page.locator(selector).filter(visible=True)).to_have_text(text, use_inner_text=True)
        case "contains", selector, text:
            expect(page.locator(selector).filter(visible=True)).to_contain_text(text, use_inner_text=True)
        case "value", selector, text:
            expect(page.locator(selector)).to_have_value(text)
        case "visible", selector:
            expect(page.locator(selector)).to_be_visible()
        case "hidden", selector:
            expect(page.locator(selector)).to_be_hidden()
        case "count", selector, number:
            expect(page.locator(selector)).to_have_count(int(number))
        case "script", source:
            if (result := page.evaluate(source)) is not True:
                raise AssertionError(f"It gave {result!r}, and must give true.")
        case _:
            page.wait_for_timeout(SETTLE_MS)
            if errors.found:
                raise AssertionError(f"The page met errors: {'; '.join(errors.found)}")
