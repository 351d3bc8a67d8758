"""Checks a web page in Chromium, for `superloop browse`. Only `chromium` and `visit` need Playwright."""
