"""Picks the environment variables that reach an agent or a check."""

import fnmatch
import os
from collections.abc import Iterable, Mapping

CERTIFICATES = ("SSL_CERT_*", "*_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT")
ALWAYS = (
    *("HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*", "XDG_*"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *CERTIFICATES,
    *("PYENV_*", "JAVA_HOME", "GOPATH", "GOROOT", "CARGO_HOME", "RUSTUP_HOME", "DO_NOT_TRACK"),
    "PLAYWRIGHT_BROWSERS_PATH",
)


def allowed(patterns: Iterable[str], variables: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Returns this process's variables whose names match a pattern."""
    names = [*variables]
    wanted = {name for pattern in patterns for name in fnmatch.filter(names, pattern)}
    return {name: variables[name] for name in names if name in wanted}
