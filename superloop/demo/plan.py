"""Plays the agent of the `plan` demo. It splits the goal in two, and each part mends one function."""

import json
import os
import shlex
import sys
from pathlib import Path

SHOP = Path("shop.py")
MENDS = {
    "subtotal": ("sum(price for", "sum(price * quantity for"),
    "discount": ("cents - percent", "cents * (100 - percent) // 100"),
}


def plan() -> str:
    test = f"{shlex.quote(sys.executable)} -m unittest -q -k"
    parts = [{"name": name, "goal": f"Mend the {name}.", "checks": [f"{test} {name}"]} for name in MENDS]
    return json.dumps({"parts": parts})


def work() -> str:
    prompt = sys.stdin.read()
    name = next(name for name in MENDS if f"Mend the {name}." in prompt)
    SHOP.write_text(SHOP.read_text().replace(*MENDS[name]))
    return f"Mended the {name}."


def review() -> str:
    issues = [f"The {name} is still wrong." for name, (bug, _) in MENDS.items() if bug in SHOP.read_text()]
    return json.dumps({"accept": not issues, "issues": issues})


if __name__ == "__main__":
    print({"planner": plan, "worker": work, "reviewer": review}[os.environ["SUPERLOOP_ROLE"]]())
