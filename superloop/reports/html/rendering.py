"""Renders the templates that the report and the dashboard share. Every value is escaped and masked."""

from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from superloop.model.asking import OWN_WORDS
from superloop.model.durations import format_duration
from superloop.model.run import Run
from superloop.model.status import EVIDENCE
from superloop.model.text import masked
from superloop.reports import wording
from superloop.reports.html.markup import Filters
from superloop.reports.html.passwords import Passwords
from superloop.reports.html.timeline import local


def render(template: str, shown: Iterable[Run], launcher: str = "superloop", /, **values: object) -> str:
    """Renders a template, and masks the passwords of the `shown` runs' targets wherever they occur."""
    secret = frozenset(url for run in shown if masked(url := run.target.location) != url or "?" in url)
    return (
        _templates(launcher, secret)
        .get_template(template)
        .render(words=wording, EVIDENCE=EVIDENCE, OWN_WORDS=OWN_WORDS, **values)
    )


@lru_cache(maxsize=8)
def _templates(launcher: str, urls: frozenset[str]) -> Environment:
    filters = Filters(launcher, Passwords(urls))
    templates = Environment(
        loader=PackageLoader("superloop.reports.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # Every value passes through here, so no template can forget to hide a password.
        finalize=filters.finalize,
    )
    templates.filters |= {
        "one_line": filters.one_line,
        "clip": filters.clip,
        "code": filters.code,
        "file_name": filters.file_name,
        "command": filters.command,
        "sentences": filters.sentences,
        "quoted": quote,
        "format_duration": format_duration,
        "time": lambda time, form="%b %d %H:%M": local(time).strftime(form),
        "counted": lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
    }
    return templates
