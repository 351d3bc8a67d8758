"""Lays a page out in headless Chromium, at a given width and with every run unfolded."""

import html
import json
import os
import re
import shutil
import subprocess

from tests.harness import programs

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
PATH = os.environ["PATH"]
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --hide-scrollbars"
# The page allows no script, and a window has a least width. So it is measured from outside, in a frame.
FRAME = """<!doctype html><meta charset="utf-8"><body style="margin:0"><script>
function measure(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  all("details.run").forEach(run => run.open = true);
  const box = element => element.getBoundingClientRect();
  const overflows = element => box(element).right > frame.width || element.scrollWidth > frame.width;
  frame.height = page.documentElement.scrollHeight;
  document.body.dataset.layout = JSON.stringify({
    width: page.documentElement.scrollWidth,
    height: page.documentElement.scrollHeight,
    cut_off: all("td, th, kbd, dd, p, summary, .state").filter(overflows).map(e => e.textContent),
    tallest_row: Math.max(0, ...all("tr").map(row => box(row).height)),
    tallest_table: Math.max(0, ...all("table").filter(t => t.checkVisibility()).map(t => box(t).height)),
  });
}
</script><iframe style="border:0" width="WIDTH" onload="measure(this)" srcdoc="PAGE"></iframe>"""


def require():
    """Skips the test where there is no Chromium."""
    if not PROGRAM:
        programs.skip_if_missing(["chromium"], "browser")


def layout(page, width, folder, *flags):
    """Returns the page's measurements. With `--screenshot=FILE` among the flags, it is drawn too."""
    frame = folder / "frame.html"
    frame.write_text(FRAME.replace("WIDTH", str(width)).replace("PAGE", html.escape(page)), "utf-8")
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium refuses to start as root without it
    options = [*FLAGS.split(), *sandbox, f"--user-data-dir={folder / 'browser'}", *flags]
    shown = subprocess.run(
        [PROGRAM, *options, "--dump-dom", frame.as_uri()],
        env={"PATH": PATH, "HOME": str(folder)},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    )
    return json.loads(html.unescape(re.search(r'data-layout="([^"]*)"', shown.stdout)[1]))
