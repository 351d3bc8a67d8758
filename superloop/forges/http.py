"""Sends a forge's requests: one at a time, conditionally if it can, and with its token to no other host."""

import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import httpx

from superloop.config.forges import ForgeSite
from superloop.model.forge import ForgeFailed
from superloop.model.text import one_line

SECONDS = 30
MOST_PAGES = 40
MOST_CACHED = 500
LOG_BYTES = 200_000
MOST_LOG_BYTES = 50_000_000
LONGEST_LIMIT = 3600

_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_written_at: defaultdict[str, float] = defaultdict(float)
_cached: OrderedDict[tuple[str, int], httpx.Response] = OrderedDict()


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=SECONDS, headers={"User-Agent": "superloop", "Accept": "application/json"})


class Http:
    def __init__(
        self, site: ForgeSite, api: str, write_spacing: float, before_write: Callable[[], None]
    ) -> None:
        """`before_write` raises if the caller may no longer change anything."""
        self._site, self.api, self._spacing, self._before_write = site, api, write_spacing, before_write
        self._token = site.token()
        self.has_token_of_app = (self._token or "").startswith("ghs_")

    def get(self, path: str, **query: str | int) -> Any:
        return self._json(self._get(path, query))

    def pages(self, path: str, key: str | None = None, **query: str | int) -> Iterator[Any]:
        """Yields a list's items. It counts the pages itself, since a forge's links may name another host."""
        seen = 0
        for page in range(1, MOST_PAGES + 1):
            reply = self._get(path, query | {"page": page})
            found = self._json(reply)
            yield from (items := (found[key] if key else found) or [])
            seen += len(items)
            # Some of Gitea's lists have no links, and give a total, or only their page's length as one.
            total = int(reply.headers.get("x-total-count", 0))
            may_go_on = items and (total > seen or (total == len(items) and query.get("limit") == total))
            if not ("next" in reply.links or may_go_on):
                return
        raise ForgeFailed(f"{self._site.url} has more than {MOST_PAGES} pages of {path}, which is the limit.")

    def write(self, method: str, path: str, body: object = None) -> Any:
        with _locks[self._site.url]:
            time.sleep(max(0, _written_at[self._site.url] + self._spacing - time.monotonic()))
            self._before_write()
            try:
                reply = self._send(method, self._url(path), json=body)
            finally:
                _written_at[self._site.url] = time.monotonic()
        return self._json(reply) if reply.content else None

    def query(self, url: str, body: object) -> Any:
        """Posts a request that changes nothing."""
        with _locks[self._site.url]:
            return self._json(self._send("POST", url, json=body))

    def log(self, path: str) -> str:
        """Returns the end of a job's log, or nothing. httpx drops the token at a redirect to another host."""
        end, size = b"", 0
        headers = {"Authorization": f"Bearer {self._token}", "Accept": "*/*"}
        try:
            with _client().stream("GET", self._url(path), headers=headers, follow_redirects=True) as reply:
                if not reply.is_success:
                    reply.read()
                    if (failure := self._failure(reply)).may_pass:
                        raise failure
                    return ""
                for chunk in reply.iter_bytes():
                    end, size = (end + chunk)[-LOG_BYTES:], size + len(chunk)
                    if size > MOST_LOG_BYTES:
                        break
        except httpx.HTTPError as error:
            raise ForgeFailed(f"A job's log cannot be had ({type(error).__name__}).") from None
        return end.decode("utf-8-sig", "replace")

    def _url(self, path: str) -> str:
        return path if "://" in path else self.api + path

    def _get(self, path: str, query: dict[str, str | int]) -> httpx.Response:
        """Sends a GET with the cached reply's ETag, because an answer of 304 costs no quota."""
        url = str(httpx.URL(self._url(path), params=query))
        with _locks[self._site.url]:
            known = _cached.pop(key := (url, hash(self._token)), None)
            reply = self._send("GET", url, {"If-None-Match": known.headers["etag"]} if known else {})
            if known and reply.status_code == httpx.codes.NOT_MODIFIED:
                reply = known
            if "etag" in reply.headers:
                _cached[key] = reply
            if len(_cached) > MOST_CACHED:
                _cached.popitem(last=False)
        return reply

    def _send(
        self, method: str, url: str, headers: dict[str, str] | None = None, json: object = None
    ) -> httpx.Response:
        site = self._site
        if not self._token:
            raise ForgeFailed(
                f"There is no token for {site.url}: {site.how_to_log_in}, and restart superloop's services."
            )
        try:
            reply = _client().request(
                method, url, headers={"Authorization": f"Bearer {self._token}", **(headers or {})}, json=json
            )
        except httpx.HTTPError as error:
            raise ForgeFailed(
                f"{site.url} cannot be reached ({self._quoted(str(error) or type(error).__name__)})."
            ) from None
        if reply.is_success or reply.status_code == httpx.codes.NOT_MODIFIED:
            return reply
        raise self._failure(reply)

    def _failure(self, reply: httpx.Response) -> ForgeFailed:
        site, status, said = self._site, reply.status_code, reply.reason_phrase
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            body = reply.json()
            said = " ".join(
                [body["message"], *(each.get("message", "") for each in body.get("errors") or [])]
            )
        if status == httpx.codes.UNAUTHORIZED:
            mend = f"Renew it ({site.how_to_log_in}), and restart superloop's services."
            return ForgeFailed(f"{site.url} refuses the token, which may have expired. {mend}", status)
        if seconds := _rate_limit_seconds(reply):
            until = time.strftime("%H:%M", time.localtime(time.time() + seconds))
            return ForgeFailed(
                f"{site.url} takes no more requests until {until} (its rate limit).", status, seconds
            )
        if reply.has_redirect_location:
            said = "it has moved, so use its new address"
        asked = f"{reply.request.method} {reply.request.url.path}"
        return ForgeFailed(f"{site.url} answers {asked} with {status}: {self._quoted(said)}.", status)

    def _json(self, reply: httpx.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            raise ForgeFailed(
                f"{self._site.url} does not answer with JSON. Check its url and its kind."
            ) from None

    def _quoted(self, text: str) -> str:
        return one_line(text.replace(self._token or "***", "***"), 300).rstrip(".")


def _rate_limit_seconds(reply: httpx.Response) -> float | None:
    """Returns the seconds to wait, if the reply is a rate limit's. One that names no time gets a minute."""
    headers, seconds = reply.headers, None
    with suppress(ValueError, KeyError):
        if "retry-after" in headers:
            seconds = float(headers["retry-after"])
        elif headers["x-ratelimit-remaining"] == "0":
            seconds = float(headers["x-ratelimit-reset"]) - time.time()
    # GitHub's secondary limit differs from any other 403 only in its words.
    is_limit = reply.status_code == 429 or (reply.status_code == 403 and "rate limit" in reply.text)
    if seconds is None and is_limit:
        seconds = 60
    return None if seconds is None else min(max(1, seconds), LONGEST_LIMIT)
